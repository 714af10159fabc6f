# pipeline init: action=acme/patch-pipeline@1234567890abcdef1234567890abcdef12345678 auth=app identity=acme-bot[bot] sum=884ad9bf6212
# Takes one issue or pull request as far as it can go. pipeline-wake.yml starts it, and so can you.
name: Patch Pipeline
# A sweep counts the runs in progress by this title.
run-name: "Patch Pipeline #${{ inputs.number }}"

on:
  workflow_dispatch:
    inputs:
      number:
        description: Issue or pull request number
        required: true
        type: string
      focus:
        description: What a review should look at most
        required: false
        type: string
      sender:
        description: Who starts this run (leave it as it is)
        required: false
        type: choice
        options: [person, wake, sweep]
        default: person

permissions: {}

concurrency:
  group: patch-pipeline-${{ inputs.number }}
  cancel-in-progress: false

jobs:
  # Holds the write token, and so never checks out or runs the repository's code.
  plan:
    name: plan
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions: {}
    outputs:
      job: ${{ steps.plan.outputs.job }}
      stage: ${{ steps.plan.outputs.stage }}
      order-sha256: ${{ steps.plan.outputs.order-sha256 }}
    steps:
      - name: Mint the App's token
        id: app
        uses: actions/create-github-app-token@1b10c78c7865c340bc4f6099eb2f838309f1e8c3 # v3.1.1
        with:
          client-id: ${{ vars.PIPELINE_APP_CLIENT_ID }}
          private-key: ${{ secrets.PIPELINE_APP_PRIVATE_KEY }}
          permission-actions: write # Dispatch workflows and re-run failed jobs.
          permission-checks: read # See CI's results.
          permission-contents: write # Push, merge and delete branches.
          permission-issues: write # Comment, label and close.
          permission-pull-requests: write # Open, comment and label.
          permission-statuses: write # Set the `pipeline` status.
      - name: Plan
        id: plan
        uses: acme/patch-pipeline@1234567890abcdef1234567890abcdef12345678
        with:
          phase: plan
          number: ${{ inputs.number }}
          focus: ${{ inputs.focus }}
          sender: ${{ inputs.sender }}
          token: ${{ steps.app.outputs.token }}

  # Holds the model keys and a token that can only read. The agent sees neither.
  agent:
    name: agent
    needs: plan
    if: needs.plan.outputs.job == 'agent'
    runs-on: ubuntu-latest
    timeout-minutes: 120 # Keep this above the limits in .github/pipeline.yml.
    # What runs here must not write the default branch's caches.
    cache-mode: none
    permissions: # To fetch the code, and to notice when the work is no longer wanted.
      actions: read
      checks: read
      contents: read
      issues: read
      pull-requests: read
      statuses: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # Add your toolchain's steps here, such as actions/setup-node.
      - name: Work on triage
        if: needs.plan.outputs.stage == 'triage'
        uses: acme/patch-pipeline/actions/triage@1234567890abcdef1234567890abcdef12345678
        with:
          phase: work
          number: ${{ inputs.number }}
          order-sha256: ${{ needs.plan.outputs.order-sha256 }}
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          claude-code-oauth-token: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
          gemini-api-key: ${{ secrets.GEMINI_API_KEY }}
      - name: Work on fix-approved
        if: needs.plan.outputs.stage == 'fix-approved'
        uses: acme/patch-pipeline/actions/fix-approved@1234567890abcdef1234567890abcdef12345678
        with:
          phase: work
          number: ${{ inputs.number }}
          order-sha256: ${{ needs.plan.outputs.order-sha256 }}
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          claude-code-oauth-token: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
          gemini-api-key: ${{ secrets.GEMINI_API_KEY }}
      - name: Work on review
        if: needs.plan.outputs.stage == 'review'
        uses: acme/patch-pipeline/actions/review@1234567890abcdef1234567890abcdef12345678
        with:
          phase: work
          number: ${{ inputs.number }}
          order-sha256: ${{ needs.plan.outputs.order-sha256 }}
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          claude-code-oauth-token: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
          gemini-api-key: ${{ secrets.GEMINI_API_KEY }}
      - name: Work on deploy
        if: needs.plan.outputs.stage == 'deploy'
        uses: acme/patch-pipeline/actions/deploy@1234567890abcdef1234567890abcdef12345678
        with:
          phase: work
          number: ${{ inputs.number }}
          order-sha256: ${{ needs.plan.outputs.order-sha256 }}
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          claude-code-oauth-token: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
          gemini-api-key: ${{ secrets.GEMINI_API_KEY }}

  # Runs the `run:` entries of `checks` and `premerge`, if there are any. It must hold no secret.
  commands:
    name: commands
    needs: plan
    if: needs.plan.outputs.job == 'commands'
    runs-on: ubuntu-latest
    timeout-minutes: 120 # Keep this above the limits in .github/pipeline.yml.
    # What runs here must not write the default branch's caches.
    cache-mode: none
    permissions: # To fetch the code, and to notice when the work is no longer wanted.
      actions: read
      checks: read
      contents: read
      issues: read
      pull-requests: read
      statuses: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # Add your toolchain's steps here, such as actions/setup-node.
      - name: Work on checks
        if: needs.plan.outputs.stage == 'checks'
        uses: acme/patch-pipeline/actions/checks@1234567890abcdef1234567890abcdef12345678
        with:
          phase: work
          number: ${{ inputs.number }}
          order-sha256: ${{ needs.plan.outputs.order-sha256 }}
      - name: Work on merge
        if: needs.plan.outputs.stage == 'merge'
        uses: acme/patch-pipeline/actions/merge@1234567890abcdef1234567890abcdef12345678
        with:
          phase: work
          number: ${{ inputs.number }}
          order-sha256: ${{ needs.plan.outputs.order-sha256 }}

  # Holds the write token again. It runs after failed or cancelled work too, to record that.
  publish:
    name: publish
    needs: [plan, agent, commands]
    if: always() && needs.plan.outputs.job != ''
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions: {}
    steps:
      - name: Mint the App's token
        id: app
        uses: actions/create-github-app-token@1b10c78c7865c340bc4f6099eb2f838309f1e8c3 # v3.1.1
        with:
          client-id: ${{ vars.PIPELINE_APP_CLIENT_ID }}
          private-key: ${{ secrets.PIPELINE_APP_PRIVATE_KEY }}
          permission-actions: write # Dispatch workflows and re-run failed jobs.
          permission-checks: read # See CI's results.
          permission-contents: write # Push, merge and delete branches.
          permission-issues: write # Comment, label and close.
          permission-pull-requests: write # Open, comment and label.
          permission-statuses: write # Set the `pipeline` status.
      - name: Publish
        uses: acme/patch-pipeline@1234567890abcdef1234567890abcdef12345678
        with:
          phase: publish
          order-sha256: ${{ needs.plan.outputs.order-sha256 }}
          number: ${{ inputs.number }}
          focus: ${{ inputs.focus }}
          sender: ${{ inputs.sender }}
          token: ${{ steps.app.outputs.token }}
