name: Upload
description: Stands in for actions/upload-artifact, with a folder for each run.
inputs:
  name: {description: The artifact's name.}
  path: {description: The folder to keep.}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        FOLDER: ${{ inputs.path }}
      run: if [[ -d $FOLDER ]]; then cp -rT "$FOLDER" "$ARTIFACTS/$NAME"; fi
