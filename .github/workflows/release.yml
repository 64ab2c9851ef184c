name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-22.04, name: linux-x86_64 }
          - { os: ubuntu-22.04-arm, name: linux-aarch64 }
          - { os: macos-15, name: macos-aarch64 }
          - { os: macos-15-intel, name: macos-x86_64 }
    runs-on: ${{ matrix.os }}
    env:
      NAME: gstack-${{ matrix.name }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable && cargo +stable build --locked --release
      - name: Try the binary, and pack it
        run: |
          mkdir "$NAME" "$RUNNER_TEMP/home"
          cp target/release/gstack README.md CHANGELOG.md "$NAME"
          env -i HOME="$RUNNER_TEMP/home" "$NAME/gstack" install --harness claude-code
          "$NAME/gstack" man --out "$NAME/man1"
          for shell in bash zsh fish; do "$NAME/gstack" completions "$shell" > "$NAME/gstack.$shell"; done
          tar -czf "$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.NAME }}
          path: "*.tar.gz"
  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz > SHA256SUMS && gh release create "$GITHUB_REF_NAME" --draft -- *.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
