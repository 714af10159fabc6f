# pipeline init: action=acme/patch-pipeline@1234567890abcdef1234567890abcdef12345678 auth=github-token identity=github-actions[bot] sum=1e870231fb9d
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
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - run: echo "Waking Patch Pipeline"
