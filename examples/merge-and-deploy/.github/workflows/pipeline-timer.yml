# The pipeline enables this while something waits for a time, and it disables itself afterwards.
name: Patch Pipeline timer
on:
  schedule:
    - cron: "7,27,47 * * * *"
permissions: {}
jobs:
  timer:
    runs-on: ubuntu-slim
    timeout-minutes: 15
    permissions: {actions: write, checks: read, contents: read, issues: read, pull-requests: read, statuses: read}
    steps:
      - uses: OWNER/patch-pipeline/actions/job@0000000000000000000000000000000000000000
        with: {phase: timer, stages: merge deploy}
