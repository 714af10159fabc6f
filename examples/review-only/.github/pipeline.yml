# An agent reviews pull requests. Store ANTHROPIC_API_KEY as a secret.
agents:
  critic: {cli: claude}

review:
  scope: maintainers # For anyone else's pull request, a maintainer types `/pipeline review`.
