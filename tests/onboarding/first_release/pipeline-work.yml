# pipeline init: action=acme/patch-pipeline@1234567890abcdef1234567890abcdef12345678 auth=github-token identity=github-actions[bot] sum=c3f25c748b1e
# The job that runs an agent, or the `run:` entries of `checks` and `premerge`. Its token can only read.
# It is passed the model keys only for an agent, which sees neither them nor the token.
name: Patch Pipeline work

on:
  workflow_call:
    inputs:
      runner: {type: string}
      order-sha256: {type: string}
      minutes: {type: string}
    secrets:
      anthropic-api-key: {required: false}
      claude-code-oauth-token: {required: false}
      openai-api-key: {required: false}
      gemini-api-key: {required: false}
    outputs:
      result-sha256:
        value: ${{ jobs.work.outputs.result-sha256 }}

jobs:
  work:
    runs-on: ${{ inputs.runner }}
    timeout-minutes: ${{ fromJSON(inputs.minutes) }}
    # What runs here must not write the default branch's caches.
    cache-mode: none
    permissions: # To fetch the code, and to notice when the work is no longer wanted.
      actions: read
      checks: read
      contents: read
      issues: read
      pull-requests: read
      statuses: read
    outputs:
      result-sha256: ${{ steps.work.outputs.result-sha256 }}
    steps:
      - name: Check out the default branch's .github and top-level files
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch }}
          sparse-checkout: .github
          persist-credentials: false
      - name: Set up the project's toolchain
        if: hashFiles('.github/actions/pipeline-toolchain/action.y*ml') != ''
        uses: ./.github/actions/pipeline-toolchain # zizmor: ignore[self-repository] It is the caller's.
      - name: Work
        id: work
        continue-on-error: true # The next step records a failure, and needs this job's output for that.
        uses: acme/patch-pipeline/actions/job@1234567890abcdef1234567890abcdef12345678
        with:
          phase: work
          order-sha256: ${{ inputs.order-sha256 }}
          anthropic-api-key: ${{ secrets.anthropic-api-key }}
          claude-code-oauth-token: ${{ secrets.claude-code-oauth-token }}
          openai-api-key: ${{ secrets.openai-api-key }}
          gemini-api-key: ${{ secrets.gemini-api-key }}
