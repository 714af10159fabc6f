# People review, and the pipeline merges and deploys. On a pull request, a maintainer types:
#
#   /pipeline pass <SHA>
#   /pipeline ship <SHA>
#
# The agent only explains a deploy that failed. Store ANTHROPIC_API_KEY as a secret.
agents:
  helper: {cli: claude}

merge:
  defaults: [delete-branch, deploy]
  require-sha: always

deploy:
  - workflow: deploy.yml
