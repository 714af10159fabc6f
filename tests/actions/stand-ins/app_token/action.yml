name: App token
description: Stands in for actions/create-github-app-token, and gives the simulator's token for the right key.
inputs:
  client-id: {description: The App's client ID.}
  private-key: {description: The App's key.}
outputs:
  token:
    description: The installation's token.
    value: ${{ steps.mint.outputs.token }}
runs:
  using: composite
  steps:
    - id: mint
      shell: bash
      env:
        GIVEN: ${{ inputs.client-id }}:${{ inputs.private-key }}
      run: |
        test "$GIVEN" = the-client-id:the-private-key
        echo token=installation-token >>"$GITHUB_OUTPUT"
