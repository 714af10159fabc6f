# pipeline init: action=acme/patch-pipeline@1234567890abcdef1234567890abcdef12345678 auth=app identity=acme-bot[bot] sum=4827c247e8c3
# These events run the pull request's own copy of a workflow, so this one holds nothing and does nothing.
# Its end starts pipeline-wake.yml, which runs from the default branch.
name: Patch Pipeline relay

on:
  pull_request:
    types:
      - opened
      - reopened
      - synchronize
      - edited
      - closed
      - labeled
      - unlabeled
      - ready_for_review
      - converted_to_draft
      - dequeued
  pull_request_review:
    types: [submitted]

permissions: {}

jobs:
  relay:
    name: relay
    # Our own writes need no wake, but a merge queue reports its merge as ours too.
    if: github.event.sender.login != 'acme-bot[bot]' || github.event.action == 'closed'
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - run: echo "Waking Patch Pipeline"
