name: Aura
description: Checks and proves Aura policies, and fails a pull request that widens or deletes one.

inputs:
  paths:
    description: Policies, or folders to search for them, one to a line.
    default: .
  strict:
    description: Whether a warning fails the check.
    default: "true"
  test:
    description: Whether to run each policy's traces. A policy without any then fails.
    default: "false"
  base:
    description: The commit to compare with. With none, nothing is compared.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  allow-widening:
    description: Whether the comparison only reports, as for a change that has been signed off.
    default: "false"
  sarif:
    description: A file to write the findings to, for code scanning.
    default: ""
  aura:
    description: An installed `aura` to use. With none, it is built from the action's own sources, and cached.
    default: ""

runs:
  using: composite
  steps:
    - name: Prepare to build Aura
      id: sources
      if: inputs.aura == ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/deploy/action/build" prepare'

    - name: Look for an earlier build
      id: cache
      if: inputs.aura == ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/aura/bin
        key: ${{ steps.sources.outputs.key }}

    - name: Build Aura
      if: inputs.aura == '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/deploy/action/build" install'

    # Saved here, and not after the job, so that a failed check does not cost the next run another build.
    - name: Keep the build
      if: inputs.aura == '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/aura/bin
        key: ${{ steps.sources.outputs.key }}

    - name: Check the policies
      shell: bash
      run: '"$GITHUB_ACTION_PATH/deploy/action/check"'
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_TEST: ${{ inputs.test }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_ALLOW_WIDENING: ${{ inputs.allow-widening }}
        INPUT_SARIF: ${{ inputs.sarif }}
        INPUT_AURA: ${{ inputs.aura || format('{0}/aura/bin/aura', runner.temp) }}
        PULL_REQUEST_HEAD: ${{ github.event.pull_request.head.sha }}
