# Releases the default branch as the version in pyproject.toml. Start it with `gh workflow run release.yml`.
name: Release

on: workflow_dispatch

permissions: {}

concurrency: release

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      actions: read # See whether CI has passed.
      contents: write # Make the tag and the release.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: python3 scripts/release.py
        env:
          GH_TOKEN: ${{ github.token }}
