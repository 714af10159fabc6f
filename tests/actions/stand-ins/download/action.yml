name: Download
description: Stands in for actions/download-artifact.
inputs:
  name: {description: The artifact's name.}
  path: {description: Where to put its files.}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        FOLDER: ${{ inputs.path }}
      run: cp -rT "$ARTIFACTS/$NAME" "$FOLDER"
