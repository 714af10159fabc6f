name: Checkout
description: Stands in for actions/checkout, and fetches from the simulator with the job's token.
inputs:
  ref: {description: A commit., default: HEAD}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        REF: ${{ inputs.ref }}
        TOKEN: ${{ github.token }}
      run: |
        git init --quiet
        git fetch --quiet "http://x-access-token:$TOKEN@${GITHUB_SERVER_URL#http://}/$GITHUB_REPOSITORY.git" "$REF"
        git checkout --quiet FETCH_HEAD
