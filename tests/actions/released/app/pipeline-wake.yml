# pipeline init: action=acme/patch-pipeline@1234567890abcdef1234567890abcdef12345678 auth=app identity=acme-bot[bot] sum=920d74b4e8ff
# Starts pipeline.yml for each issue or pull request that has a step due.
name: Patch Pipeline wake

# `workflow_run` is safe here: these jobs hold no secret, and neither check out nor run anything of that run.
on: # zizmor: ignore[dangerous-triggers]
  issues:
    types: [opened, edited, closed, reopened, labeled, unlabeled]
  issue_comment:
    types: [created, edited, deleted]
  status:
  check_suite:
    types: [completed]
  workflow_run:
    types: [completed]
    workflows: # Run `pipeline init` again when you add or rename a workflow.
      - "Patch Pipeline relay"
      - "Deploy"
  schedule:
    - cron: "23 * * * *" # Catches lost events and passed deadlines. GitHub is busiest on the hour.
  workflow_dispatch:
    inputs:
      after:
        description: The run that asks for this sweep as it ends (leave it empty)
        required: false
        type: string

permissions: {}

jobs:
  wake:
    name: wake
    # No runner starts for our own writes, for bots' comments, or for a status that has no result yet.
    if: >-
      github.event_name != 'schedule' && github.event_name != 'workflow_dispatch'
      && !(github.event_name == 'issue_comment' && github.event.sender.type == 'Bot')
      && !(github.event_name == 'status' && (github.event.context == 'pipeline' || github.event.state == 'pending'))
      && !(github.event_name == 'issues' && github.event.sender.login == 'acme-bot[bot]')
      && !(github.event.workflow_run.name == 'Patch Pipeline relay' && github.event.workflow_run.conclusion == 'skipped')
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      actions: write # Start pipeline.yml.
      checks: read
      contents: read
      issues: read
      pull-requests: read
      statuses: read
    outputs:
      sweep: ${{ steps.wake.outputs.sweep }}
    steps:
      - name: Wake the event's item
        id: wake
        uses: acme/patch-pipeline@1234567890abcdef1234567890abcdef12345678
        with:
          phase: wake
          sender: wake

  # Only a sweep admits new issues, and only one runs at a time, so that `limits.open-fixes` holds.
  sweep:
    name: sweep
    needs: wake
    if: >-
      !cancelled() && (needs.wake.outputs.sweep == 'true'
      || github.event_name == 'schedule' || github.event_name == 'workflow_dispatch')
    runs-on: ubuntu-latest
    timeout-minutes: 20
    concurrency:
      group: patch-pipeline-sweep
      cancel-in-progress: false
    permissions:
      actions: write # Start pipeline.yml.
      checks: read
      contents: read
      issues: read
      pull-requests: read
      statuses: read
    steps:
      - name: Sweep the queue
        uses: acme/patch-pipeline@1234567890abcdef1234567890abcdef12345678
        with:
          phase: wake
          sender: sweep
