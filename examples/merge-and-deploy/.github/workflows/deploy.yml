name: Deploy
# With its id in the title, the pipeline finds this run again after a crash.
run-name: Deploy ${{ inputs.sha }} (${{ inputs.pipeline-id }})

# No `push` here: the merge would then be deployed twice.
on:
  workflow_dispatch:
    inputs:
      sha:
        description: The commit to deploy
        required: true
        type: string
      pipeline-id:
        description: Set by Patch Pipeline
        required: false
        type: string

permissions: {}

concurrency:
  group: deploy
  cancel-in-progress: false

jobs:
  deploy:
    name: deploy
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ inputs.sha }}
          persist-credentials: false
      - run: ./deploy.sh # Your own command.
