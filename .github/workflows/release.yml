name: Release
on:
  push:
    tags: ["v*"]
  # Builds and tries the packages, and drafts no release.
  workflow_dispatch:
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, platform: linux-x86_64 }
          - { runner: ubuntu-24.04-arm, platform: linux-aarch64 }
          - { runner: macos-26-intel, platform: macos-x86_64 }
          - { runner: macos-26, platform: macos-aarch64 }
          - { runner: windows-2025, platform: windows-x86_64 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y musl-tools
      - run: rustup update --no-self-update stable && rustup default stable
      - run: python -m pip install -r release/requirements.txt
      - run: python release/build.py --out dist
      - run: .ci/try-packages dist
      - if: matrix.platform == 'linux-x86_64'
        run: cd dist && ../.ci/plugins ../target/x86_64-unknown-linux-musl/release/gstack
      - name: Keep only one copy of the main npm package
        if: matrix.platform != 'linux-x86_64'
        run: rm dist/g-stack-cli-[0-9]*.tgz
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.platform }}
          path: dist
          if-no-files-found: error
  draft:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - run: |
          sha256sum -- *.tar.gz *.zip *.whl *.tgz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft -- *
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
