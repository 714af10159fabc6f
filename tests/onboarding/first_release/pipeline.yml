# pipeline init: action=acme/patch-pipeline@1234567890abcdef1234567890abcdef12345678 auth=github-token identity=github-actions[bot] sum=dc64216b1465
# Takes issues and pull requests as far as they can go. An event that cannot matter starts no runner.
name: Patch Pipeline
run-name: "Patch Pipeline #${{ inputs.number || github.event.issue.number || github.event_name }}"

# `workflow_run` is safe here: nothing of the run that ended is checked out, downloaded or run.
on: # zizmor: ignore[dangerous-triggers]
  issues:
    types: [opened, edited, closed, reopened, labeled, unlabeled]
  issue_comment:
  status:
  check_suite:
    types: [completed]
  workflow_run:
    types: [completed]
    # Run `pipeline init` again when you add or rename a workflow.
    workflows: ["Patch Pipeline relay"]
  schedule:
    - cron: "23 4 * * *" # A daily sweep catches lost events.
  workflow_dispatch:
    inputs:
      number: {description: Issue or pull request number (none for the whole queue)}
      focus: {description: What a review should look at most}
      sender: {description: Who starts this run (leave it as it is), default: person}

permissions: {}

jobs:
  pipeline:
    uses: acme/patch-pipeline/.github/workflows/pipeline-rounds.yml@1234567890abcdef1234567890abcdef12345678
    permissions: # The jobs that run an agent or a pull request's code can only read.
      actions: write # Dispatch workflows and re-run failed jobs.
      checks: read # See CI's results.
      contents: write # Push, merge and delete branches.
      issues: write # Comment, label and close.
      pull-requests: write # Open, comment and label.
      statuses: write # Set the `pipeline` status.
    secrets:
      anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
      claude-code-oauth-token: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}
      openai-api-key: ${{ secrets.OPENAI_API_KEY }}
      gemini-api-key: ${{ secrets.GEMINI_API_KEY }}
