name: gstack
description: Lint agent skills with `gstack check`, and find installed files that have drifted with `gstack status`
inputs:
  commands:
    description: "`check`, `status`, or both"
    default: check
  pack:
    description: The pack that `check` lints. By default it finds the pack by itself.
    default: ""
  strict:
    description: Whether `check` fails on warnings too
    default: "false"
  working-directory:
    description: The project's root
    default: "."
  package:
    description: A wheel or a release archive to take gstack from, as a path from the workspace
    default: ""
  release:
    description: The tag of the release to download gstack from. By default it is the version that `uses` names.
    default: ""
  token:
    description: The token that downloads the release
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    # Inputs reach the scripts as variables, so that no value is ever read as code.
    - name: Get gstack
      id: get
      shell: bash
      run: python3 "$GITHUB_ACTION_PATH/release/action_get.py"
      env:
        INPUT_PACKAGE: ${{ inputs.package }}
        INPUT_RELEASE: ${{ inputs.release }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        GH_TOKEN: ${{ inputs.token }}
        # Windows would otherwise run a `gh.exe` or `git.exe` that the project holds.
        NoDefaultCurrentDirectoryInExePath: "1"
        PYTHONUTF8: "1"
    - name: Run gstack
      shell: bash
      run: python3 "$GITHUB_ACTION_PATH/release/action_run.py"
      env:
        GSTACK: ${{ steps.get.outputs.program }}
        INPUT_COMMANDS: ${{ inputs.commands }}
        INPUT_PACK: ${{ inputs.pack }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        NoDefaultCurrentDirectoryInExePath: "1"
        PYTHONUTF8: "1"
