# pipeline init: action=acme/patch-pipeline@1234567890abcdef1234567890abcdef12345678 auth=github-token identity=github-actions[bot] sum=0e87d04c9c18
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
      - uses: acme/patch-pipeline/actions/job@1234567890abcdef1234567890abcdef12345678
        with: {phase: timer}
