# Generated from pipeline/tools/onboarding/templates/ by scripts/generate.py. Edit it there.
# One run: a step job, then up to 5 jobs that work or sleep, each followed by a step job.
# A run that is dispatched for `timer-N` has only the job `timer`.
# The step job and the work lie in workflows of their own, so that each is passed only the secrets that it needs.
# The caller grants `id-token: write`. Every job names its permissions, so that only an agent's gets that.
# An App or a personal token does the writing.
name: Patch Pipeline rounds with OIDC

on:
  workflow_call:
    inputs:
      identity:
        description: The account that the token writes as. Its own writes start no runner.
        type: string
        default: github-actions[bot]
      app-client-id:
        description: The client ID of the GitHub App that writes.
        type: string
      stages:
        description: Only these stages, separated by spaces. The default is all of them.
        type: string
      runner:
        description: The runner for agents and for your commands.
        type: string
        default: ubuntu-24.04
      trusted-runner:
        description: The runner for the jobs that run none of the repository's code.
        type: string
        default: ubuntu-slim
    secrets:
      app-private-key:
        description: That App's private key.
      token:
        description: A personal token, in place of an App. With neither, `GITHUB_TOKEN` writes.
      anthropic-api-key:
        description: "The key for Claude Code."
      claude-code-oauth-token:
        description: "The token for Claude Code with `auth: oauth`."
      openai-api-key:
        description: "The key for Codex."
      gemini-api-key:
        description: "The key for Gemini CLI."
      opencode-api-key:
        description: "The key for OpenCode."

jobs:
  step-1:
    permissions: {actions: write, checks: read, contents: read, issues: read, pull-requests: read, statuses: read}
    # No runner starts for our own writes, for talk that changes nothing, or for CI on the default branch.
    # A personal token's labels and pushes look like its owner's, so those do start one.
    # An edit can take a marker or a command out of a comment, so its old text counts too.
    # A near miss such as `/ship` may need a hint, and so may plain words on a pull request of ours.
    # Any words on a pull request in a merge queue, or on its issue, may end the approval.
    if: >-
      github.event_name == 'schedule'
      || github.event_name == 'workflow_dispatch' && !startsWith(github.event.inputs.number, 'timer-')
      || github.event_name == 'issues'
      && !(github.event.sender.type == 'Bot' && github.event.sender.login == inputs.identity)
      || github.event_name == 'issue_comment'
      && !(github.event.sender.login == inputs.identity && (github.event.sender.type == 'Bot'
      || github.event.action == 'created' && startsWith(github.event.comment.body, '<!-- pp:record ')
      || github.event.action == 'edited' && contains(github.event.comment.body, '<!-- pp:card -->')))
      && (contains(format('{0} {1}', github.event.comment.body, github.event.changes.body.from), '<!-- pp:')
      || startsWith(github.event.comment.body, '/pipeline') || github.event.sender.type != 'Bot'
      && (contains(format('{0} {1}', github.event.comment.body, github.event.changes.body.from), '/pipeline')
      || contains(format('{0} {1}', github.event.comment.body, github.event.changes.body.from), 'pp:fix-decision')
      || contains(format('{0} {1}', github.event.comment.body, github.event.changes.body.from), 'pp:review-again')
      || github.event.action == 'created' && (contains(github.event.comment.body, '@pipeline')
      || contains(github.event.comment.body, '/fix')
      || contains(github.event.comment.body, '/plan')
      || contains(github.event.comment.body, '/ship')
      || contains(github.event.comment.body, '/review')
      || contains(github.event.comment.body, '/pass')
      || contains(github.event.comment.body, '/dispute')
      || contains(github.event.comment.body, '/follow')
      || contains(github.event.comment.body, '/notes')
      || contains(github.event.comment.body, '/skip-release')
      || contains(github.event.comment.body, '/close')
      || contains(github.event.comment.body, '/deploy')
      || contains(github.event.comment.body, '/revert')
      || contains(github.event.comment.body, '/backport')
      || contains(github.event.comment.body, '/stop')
      || contains(github.event.comment.body, '/retry')
      || contains(github.event.comment.body, '/ask')
      || contains(github.event.comment.body, '/help')
      || github.event.issue.pull_request && github.event.issue.user.login == inputs.identity)
      || contains(github.event.issue.labels.*.name, 'ship') || contains(github.event.issue.labels.*.name, 'shipping')
      || contains(github.event.issue.labels.*.name, 'in-work') || contains(github.event.issue.labels.*.name, 'plan-in-review')
      || contains(github.event.issue.labels.*.name, 'needs-decision')))
      || github.event_name == 'status' && github.event.context != 'pipeline' && github.event.state != 'pending'
      && !contains(github.event.branches.*.name, github.event.repository.default_branch)
      || github.event_name == 'check_suite'
      && github.event.check_suite.head_branch != github.event.repository.default_branch
      || github.event_name == 'workflow_run' && github.event.workflow_run.event != 'schedule'
      && !(github.event.workflow_run.event == 'push'
      && github.event.workflow_run.head_branch == github.event.repository.default_branch)
      && !(github.event.workflow_run.actor.type == 'Bot' && github.event.workflow_run.actor.login == inputs.identity
      && startsWith(github.event.workflow_run.display_title, 'Patch Pipeline relay')
      && !endsWith(github.event.workflow_run.display_title, 'dequeued'))
    uses: $/.github/workflows/pipeline-step.yml
    with:
      runner: ${{ inputs.trusted-runner }}
      app-client-id: ${{ inputs.app-client-id }}
      stages: ${{ inputs.stages }}
    secrets:
      app-private-key: ${{ secrets.app-private-key }}
      token: ${{ secrets.token }}

  agent-1:
    needs: step-1
    if: ${{ !cancelled() && needs.step-1.outputs.job == 'agent' }}
    uses: $/.github/workflows/pipeline-work-oidc.yml
    permissions: {actions: read, checks: read, contents: read, issues: read, pull-requests: read, statuses: read, id-token: write}
    with:
      runner: ${{ inputs.runner }}
      order-sha256: ${{ needs.step-1.outputs.order-sha256 }}
      minutes: ${{ needs.step-1.outputs.minutes }}
    secrets:
      anthropic-api-key: ${{ secrets.anthropic-api-key }}
      claude-code-oauth-token: ${{ secrets.claude-code-oauth-token }}
      openai-api-key: ${{ secrets.openai-api-key }}
      gemini-api-key: ${{ secrets.gemini-api-key }}
      opencode-api-key: ${{ secrets.opencode-api-key }}

  commands-1:
    needs: step-1
    if: ${{ !cancelled() && needs.step-1.outputs.job == 'commands' }}
    uses: $/.github/workflows/pipeline-work.yml
    permissions: {actions: read, checks: read, contents: read, issues: read, pull-requests: read, statuses: read}
    with:
      runner: ${{ inputs.runner }}
      order-sha256: ${{ needs.step-1.outputs.order-sha256 }}
      minutes: ${{ needs.step-1.outputs.minutes }}

  sleep-1:
    needs: step-1
    if: ${{ !cancelled() && needs.step-1.outputs.job == 'sleep' }}
    runs-on: ${{ inputs.trusted-runner }}
    timeout-minutes: 10
    permissions: {}
    steps:
      - run: sleep "$DELAY"
        env:
          DELAY: ${{ needs.step-1.outputs.seconds || 240 }}

  step-2:
    permissions: {actions: write, checks: read, contents: read, issues: read, pull-requests: read, statuses: read}
    needs: [step-1, agent-1, commands-1, sleep-1]
    if: ${{ !cancelled() && (needs.step-1.outputs.job != '' || needs.sleep-1.result == 'success') }}
    uses: $/.github/workflows/pipeline-step.yml
    with:
      runner: ${{ inputs.trusted-runner }}
      app-client-id: ${{ inputs.app-client-id }}
      stages: ${{ inputs.stages }}
      resume: ${{ needs.step-1.outputs.resume }}
      order-sha256: ${{ needs.step-1.outputs.order-sha256 }}
      result-sha256: ${{ needs.agent-1.outputs.result-sha256 || needs.commands-1.outputs.result-sha256 }}
    secrets:
      app-private-key: ${{ secrets.app-private-key }}
      token: ${{ secrets.token }}

  agent-2:
    needs: step-2
    if: ${{ !cancelled() && needs.step-2.outputs.job == 'agent' }}
    uses: $/.github/workflows/pipeline-work-oidc.yml
    permissions: {actions: read, checks: read, contents: read, issues: read, pull-requests: read, statuses: read, id-token: write}
    with:
      runner: ${{ inputs.runner }}
      order-sha256: ${{ needs.step-2.outputs.order-sha256 }}
      minutes: ${{ needs.step-2.outputs.minutes }}
    secrets:
      anthropic-api-key: ${{ secrets.anthropic-api-key }}
      claude-code-oauth-token: ${{ secrets.claude-code-oauth-token }}
      openai-api-key: ${{ secrets.openai-api-key }}
      gemini-api-key: ${{ secrets.gemini-api-key }}
      opencode-api-key: ${{ secrets.opencode-api-key }}

  commands-2:
    needs: step-2
    if: ${{ !cancelled() && needs.step-2.outputs.job == 'commands' }}
    uses: $/.github/workflows/pipeline-work.yml
    permissions: {actions: read, checks: read, contents: read, issues: read, pull-requests: read, statuses: read}
    with:
      runner: ${{ inputs.runner }}
      order-sha256: ${{ needs.step-2.outputs.order-sha256 }}
      minutes: ${{ needs.step-2.outputs.minutes }}

  sleep-2:
    # Also if the full queue turned the step job away. Its inputs then go to the next one, so no work is lost.
    needs: [step-1, agent-1, commands-1, sleep-1, step-2]
    if: >-
      !cancelled() && (needs.step-2.outputs.job == 'sleep'
      || needs.step-2.result == 'cancelled' && needs.step-2.outputs.began == '')
    outputs:
      resume: ${{ needs.step-2.outputs.job == '' && (needs.step-1.outputs.resume) || '' }}
      order-sha256: ${{ needs.step-2.outputs.job == '' && (needs.step-1.outputs.order-sha256) || '' }}
      result-sha256: ${{ needs.step-2.outputs.job == '' && (needs.agent-1.outputs.result-sha256 || needs.commands-1.outputs.result-sha256) || '' }}
    runs-on: ${{ inputs.trusted-runner }}
    timeout-minutes: 10
    permissions: {}
    steps:
      - run: sleep "$DELAY"
        env:
          DELAY: ${{ needs.step-2.outputs.seconds || 240 }}

  step-3:
    permissions: {actions: write, checks: read, contents: read, issues: read, pull-requests: read, statuses: read}
    needs: [step-2, agent-2, commands-2, sleep-2]
    if: ${{ !cancelled() && (needs.step-2.outputs.job != '' || needs.sleep-2.result == 'success') }}
    uses: $/.github/workflows/pipeline-step.yml
    with:
      runner: ${{ inputs.trusted-runner }}
      app-client-id: ${{ inputs.app-client-id }}
      stages: ${{ inputs.stages }}
      resume: ${{ needs.step-2.outputs.resume || needs.sleep-2.outputs.resume }}
      order-sha256: ${{ needs.step-2.outputs.order-sha256 || needs.sleep-2.outputs.order-sha256 }}
      result-sha256: ${{ needs.agent-2.outputs.result-sha256 || needs.commands-2.outputs.result-sha256 || needs.sleep-2.outputs.result-sha256 }}
    secrets:
      app-private-key: ${{ secrets.app-private-key }}
      token: ${{ secrets.token }}

  agent-3:
    needs: step-3
    if: ${{ !cancelled() && needs.step-3.outputs.job == 'agent' }}
    uses: $/.github/workflows/pipeline-work-oidc.yml
    permissions: {actions: read, checks: read, contents: read, issues: read, pull-requests: read, statuses: read, id-token: write}
    with:
      runner: ${{ inputs.runner }}
      order-sha256: ${{ needs.step-3.outputs.order-sha256 }}
      minutes: ${{ needs.step-3.outputs.minutes }}
    secrets:
      anthropic-api-key: ${{ secrets.anthropic-api-key }}
      claude-code-oauth-token: ${{ secrets.claude-code-oauth-token }}
      openai-api-key: ${{ secrets.openai-api-key }}
      gemini-api-key: ${{ secrets.gemini-api-key }}
      opencode-api-key: ${{ secrets.opencode-api-key }}

  commands-3:
    needs: step-3
    if: ${{ !cancelled() && needs.step-3.outputs.job == 'commands' }}
    uses: $/.github/workflows/pipeline-work.yml
    permissions: {actions: read, checks: read, contents: read, issues: read, pull-requests: read, statuses: read}
    with:
      runner: ${{ inputs.runner }}
      order-sha256: ${{ needs.step-3.outputs.order-sha256 }}
      minutes: ${{ needs.step-3.outputs.minutes }}

  sleep-3:
    # Also if the full queue turned the step job away. Its inputs then go to the next one, so no work is lost.
    needs: [step-2, agent-2, commands-2, sleep-2, step-3]
    if: >-
      !cancelled() && (needs.step-3.outputs.job == 'sleep'
      || needs.step-3.result == 'cancelled' && needs.step-3.outputs.began == '')
    outputs:
      resume: ${{ needs.step-3.outputs.job == '' && (needs.step-2.outputs.resume || needs.sleep-2.outputs.resume) || '' }}
      order-sha256: ${{ needs.step-3.outputs.job == '' && (needs.step-2.outputs.order-sha256 || needs.sleep-2.outputs.order-sha256) || '' }}
      result-sha256: ${{ needs.step-3.outputs.job == '' && (needs.agent-2.outputs.result-sha256 || needs.commands-2.outputs.result-sha256 || needs.sleep-2.outputs.result-sha256) || '' }}
    runs-on: ${{ inputs.trusted-runner }}
    timeout-minutes: 10
    permissions: {}
    steps:
      - run: sleep "$DELAY"
        env:
          DELAY: ${{ needs.step-3.outputs.seconds || 240 }}

  step-4:
    permissions: {actions: write, checks: read, contents: read, issues: read, pull-requests: read, statuses: read}
    needs: [step-3, agent-3, commands-3, sleep-3]
    if: ${{ !cancelled() && (needs.step-3.outputs.job != '' || needs.sleep-3.result == 'success') }}
    uses: $/.github/workflows/pipeline-step.yml
    with:
      runner: ${{ inputs.trusted-runner }}
      app-client-id: ${{ inputs.app-client-id }}
      stages: ${{ inputs.stages }}
      resume: ${{ needs.step-3.outputs.resume || needs.sleep-3.outputs.resume }}
      order-sha256: ${{ needs.step-3.outputs.order-sha256 || needs.sleep-3.outputs.order-sha256 }}
      result-sha256: ${{ needs.agent-3.outputs.result-sha256 || needs.commands-3.outputs.result-sha256 || needs.sleep-3.outputs.result-sha256 }}
    secrets:
      app-private-key: ${{ secrets.app-private-key }}
      token: ${{ secrets.token }}

  agent-4:
    needs: step-4
    if: ${{ !cancelled() && needs.step-4.outputs.job == 'agent' }}
    uses: $/.github/workflows/pipeline-work-oidc.yml
    permissions: {actions: read, checks: read, contents: read, issues: read, pull-requests: read, statuses: read, id-token: write}
    with:
      runner: ${{ inputs.runner }}
      order-sha256: ${{ needs.step-4.outputs.order-sha256 }}
      minutes: ${{ needs.step-4.outputs.minutes }}
    secrets:
      anthropic-api-key: ${{ secrets.anthropic-api-key }}
      claude-code-oauth-token: ${{ secrets.claude-code-oauth-token }}
      openai-api-key: ${{ secrets.openai-api-key }}
      gemini-api-key: ${{ secrets.gemini-api-key }}
      opencode-api-key: ${{ secrets.opencode-api-key }}

  commands-4:
    needs: step-4
    if: ${{ !cancelled() && needs.step-4.outputs.job == 'commands' }}
    uses: $/.github/workflows/pipeline-work.yml
    permissions: {actions: read, checks: read, contents: read, issues: read, pull-requests: read, statuses: read}
    with:
      runner: ${{ inputs.runner }}
      order-sha256: ${{ needs.step-4.outputs.order-sha256 }}
      minutes: ${{ needs.step-4.outputs.minutes }}

  sleep-4:
    # Also if the full queue turned the step job away. Its inputs then go to the next one, so no work is lost.
    needs: [step-3, agent-3, commands-3, sleep-3, step-4]
    if: >-
      !cancelled() && (needs.step-4.outputs.job == 'sleep'
      || needs.step-4.result == 'cancelled' && needs.step-4.outputs.began == '')
    outputs:
      resume: ${{ needs.step-4.outputs.job == '' && (needs.step-3.outputs.resume || needs.sleep-3.outputs.resume) || '' }}
      order-sha256: ${{ needs.step-4.outputs.job == '' && (needs.step-3.outputs.order-sha256 || needs.sleep-3.outputs.order-sha256) || '' }}
      result-sha256: ${{ needs.step-4.outputs.job == '' && (needs.agent-3.outputs.result-sha256 || needs.commands-3.outputs.result-sha256 || needs.sleep-3.outputs.result-sha256) || '' }}
    runs-on: ${{ inputs.trusted-runner }}
    timeout-minutes: 10
    permissions: {}
    steps:
      - run: sleep "$DELAY"
        env:
          DELAY: ${{ needs.step-4.outputs.seconds || 240 }}

  step-5:
    permissions: {actions: write, checks: read, contents: read, issues: read, pull-requests: read, statuses: read}
    needs: [step-4, agent-4, commands-4, sleep-4]
    if: ${{ !cancelled() && (needs.step-4.outputs.job != '' || needs.sleep-4.result == 'success') }}
    uses: $/.github/workflows/pipeline-step.yml
    with:
      runner: ${{ inputs.trusted-runner }}
      app-client-id: ${{ inputs.app-client-id }}
      stages: ${{ inputs.stages }}
      resume: ${{ needs.step-4.outputs.resume || needs.sleep-4.outputs.resume }}
      order-sha256: ${{ needs.step-4.outputs.order-sha256 || needs.sleep-4.outputs.order-sha256 }}
      result-sha256: ${{ needs.agent-4.outputs.result-sha256 || needs.commands-4.outputs.result-sha256 || needs.sleep-4.outputs.result-sha256 }}
    secrets:
      app-private-key: ${{ secrets.app-private-key }}
      token: ${{ secrets.token }}

  agent-5:
    needs: step-5
    if: ${{ !cancelled() && needs.step-5.outputs.job == 'agent' }}
    uses: $/.github/workflows/pipeline-work-oidc.yml
    permissions: {actions: read, checks: read, contents: read, issues: read, pull-requests: read, statuses: read, id-token: write}
    with:
      runner: ${{ inputs.runner }}
      order-sha256: ${{ needs.step-5.outputs.order-sha256 }}
      minutes: ${{ needs.step-5.outputs.minutes }}
    secrets:
      anthropic-api-key: ${{ secrets.anthropic-api-key }}
      claude-code-oauth-token: ${{ secrets.claude-code-oauth-token }}
      openai-api-key: ${{ secrets.openai-api-key }}
      gemini-api-key: ${{ secrets.gemini-api-key }}
      opencode-api-key: ${{ secrets.opencode-api-key }}

  commands-5:
    needs: step-5
    if: ${{ !cancelled() && needs.step-5.outputs.job == 'commands' }}
    uses: $/.github/workflows/pipeline-work.yml
    permissions: {actions: read, checks: read, contents: read, issues: read, pull-requests: read, statuses: read}
    with:
      runner: ${{ inputs.runner }}
      order-sha256: ${{ needs.step-5.outputs.order-sha256 }}
      minutes: ${{ needs.step-5.outputs.minutes }}

  sleep-5:
    # Also if the full queue turned the step job away. Its inputs then go to the next one, so no work is lost.
    needs: [step-4, agent-4, commands-4, sleep-4, step-5]
    if: >-
      !cancelled() && (needs.step-5.outputs.job == 'sleep'
      || needs.step-5.result == 'cancelled' && needs.step-5.outputs.began == '')
    outputs:
      resume: ${{ needs.step-5.outputs.job == '' && (needs.step-4.outputs.resume || needs.sleep-4.outputs.resume) || '' }}
      order-sha256: ${{ needs.step-5.outputs.job == '' && (needs.step-4.outputs.order-sha256 || needs.sleep-4.outputs.order-sha256) || '' }}
      result-sha256: ${{ needs.step-5.outputs.job == '' && (needs.agent-4.outputs.result-sha256 || needs.commands-4.outputs.result-sha256 || needs.sleep-4.outputs.result-sha256) || '' }}
    runs-on: ${{ inputs.trusted-runner }}
    timeout-minutes: 10
    permissions: {}
    steps:
      - run: sleep "$DELAY"
        env:
          DELAY: ${{ needs.step-5.outputs.seconds || 240 }}

  step-6:
    permissions: {actions: write, checks: read, contents: read, issues: read, pull-requests: read, statuses: read}
    needs: [step-5, agent-5, commands-5, sleep-5]
    if: ${{ !cancelled() && (needs.step-5.outputs.job != '' || needs.sleep-5.result == 'success') }}
    uses: $/.github/workflows/pipeline-step.yml
    with:
      runner: ${{ inputs.trusted-runner }}
      app-client-id: ${{ inputs.app-client-id }}
      stages: ${{ inputs.stages }}
      resume: ${{ needs.step-5.outputs.resume || needs.sleep-5.outputs.resume }}
      order-sha256: ${{ needs.step-5.outputs.order-sha256 || needs.sleep-5.outputs.order-sha256 }}
      result-sha256: ${{ needs.agent-5.outputs.result-sha256 || needs.commands-5.outputs.result-sha256 || needs.sleep-5.outputs.result-sha256 }}
      last: true
    secrets:
      app-private-key: ${{ secrets.app-private-key }}
      token: ${{ secrets.token }}

  # Watches every wait whose end starts no workflow. It makes way for the next one in its queue.
  timer:
    if: startsWith(github.event.inputs.number, 'timer-')
    runs-on: ${{ inputs.trusted-runner }}
    timeout-minutes: 15
    concurrency:
      group: patch-pipeline-timer
      queue: max
    permissions: {actions: write, checks: read, contents: read, issues: read, pull-requests: read, statuses: read}
    steps:
      - uses: $/actions/job
        with:
          phase: timer
          number: ${{ github.event.inputs.number }}
          stages: ${{ inputs.stages }}

  # A job that failed, was cancelled or found the queue full has started nothing, so the timer takes over.
  # The runs' names count the failures, which ends the chain. The daily sweep gets one more try only.
  # If GitHub refuses the request, the later jobs repeat it for as long as a rate limit can last.
  set-timer-1:
    needs: [timer, step-1, step-2, step-3, step-4, step-5, step-6]
    if: >-
      always() && !endsWith(github.event.inputs.number, '-8') && !(cancelled() && startsWith(github.event.inputs.number, 'timer-'))
      && (cancelled() || contains(needs.*.result, 'cancelled') || contains(needs.*.result, 'failure'))
    runs-on: ${{ inputs.trusted-runner }}
    timeout-minutes: 15
    concurrency: patch-pipeline-set-timer
    permissions:
      actions: write # Dispatch a workflow.
    steps:
      - run: |
          case "$NAME" in schedule) n=8 ;; *-[0-7]) n=$((${NAME##*-} + 1)) ;; *) n=1 ;; esac
          curl --silent --show-error --fail --header "Authorization: Bearer $TOKEN" \
            --data "{\"ref\": $REF, \"inputs\": {\"number\": \"timer-$n\"}}" \
            "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/workflows/pipeline.yml/dispatches"
        env:
          NAME: ${{ github.event.inputs.number || github.event_name }}
          REF: ${{ toJSON(github.ref_name) }}
          TOKEN: ${{ github.token }}

  set-timer-2:
    needs: set-timer-1
    if: ${{ !cancelled() && needs.set-timer-1.result == 'failure' }}
    runs-on: ${{ inputs.trusted-runner }}
    timeout-minutes: 15
    concurrency: patch-pipeline-set-timer
    permissions:
      actions: write # Dispatch a workflow.
    steps:
      - run: |
          sleep 780
          case "$NAME" in schedule) n=8 ;; *-[0-7]) n=$((${NAME##*-} + 1)) ;; *) n=1 ;; esac
          curl --silent --show-error --fail --header "Authorization: Bearer $TOKEN" \
            --data "{\"ref\": $REF, \"inputs\": {\"number\": \"timer-$n\"}}" \
            "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/workflows/pipeline.yml/dispatches"
        env:
          NAME: ${{ github.event.inputs.number || github.event_name }}
          REF: ${{ toJSON(github.ref_name) }}
          TOKEN: ${{ github.token }}

  set-timer-3:
    needs: set-timer-2
    if: ${{ !cancelled() && needs.set-timer-2.result == 'failure' }}
    runs-on: ${{ inputs.trusted-runner }}
    timeout-minutes: 15
    concurrency: patch-pipeline-set-timer
    permissions:
      actions: write # Dispatch a workflow.
    steps:
      - run: |
          sleep 780
          case "$NAME" in schedule) n=8 ;; *-[0-7]) n=$((${NAME##*-} + 1)) ;; *) n=1 ;; esac
          curl --silent --show-error --fail --header "Authorization: Bearer $TOKEN" \
            --data "{\"ref\": $REF, \"inputs\": {\"number\": \"timer-$n\"}}" \
            "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/workflows/pipeline.yml/dispatches"
        env:
          NAME: ${{ github.event.inputs.number || github.event_name }}
          REF: ${{ toJSON(github.ref_name) }}
          TOKEN: ${{ github.token }}

  set-timer-4:
    needs: set-timer-3
    if: ${{ !cancelled() && needs.set-timer-3.result == 'failure' }}
    runs-on: ${{ inputs.trusted-runner }}
    timeout-minutes: 15
    concurrency: patch-pipeline-set-timer
    permissions:
      actions: write # Dispatch a workflow.
    steps:
      - run: |
          sleep 780
          case "$NAME" in schedule) n=8 ;; *-[0-7]) n=$((${NAME##*-} + 1)) ;; *) n=1 ;; esac
          curl --silent --show-error --fail --header "Authorization: Bearer $TOKEN" \
            --data "{\"ref\": $REF, \"inputs\": {\"number\": \"timer-$n\"}}" \
            "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/workflows/pipeline.yml/dispatches"
        env:
          NAME: ${{ github.event.inputs.number || github.event_name }}
          REF: ${{ toJSON(github.ref_name) }}
          TOKEN: ${{ github.token }}

  set-timer-5:
    needs: set-timer-4
    if: ${{ !cancelled() && needs.set-timer-4.result == 'failure' }}
    runs-on: ${{ inputs.trusted-runner }}
    timeout-minutes: 15
    concurrency: patch-pipeline-set-timer
    permissions:
      actions: write # Dispatch a workflow.
    steps:
      - run: |
          sleep 780
          case "$NAME" in schedule) n=8 ;; *-[0-7]) n=$((${NAME##*-} + 1)) ;; *) n=1 ;; esac
          curl --silent --show-error --fail --header "Authorization: Bearer $TOKEN" \
            --data "{\"ref\": $REF, \"inputs\": {\"number\": \"timer-$n\"}}" \
            "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/workflows/pipeline.yml/dispatches"
        env:
          NAME: ${{ github.event.inputs.number || github.event_name }}
          REF: ${{ toJSON(github.ref_name) }}
          TOKEN: ${{ github.token }}

  set-timer-6:
    needs: set-timer-5
    if: ${{ !cancelled() && needs.set-timer-5.result == 'failure' }}
    runs-on: ${{ inputs.trusted-runner }}
    timeout-minutes: 15
    concurrency: patch-pipeline-set-timer
    permissions:
      actions: write # Dispatch a workflow.
    steps:
      - run: |
          sleep 780
          case "$NAME" in schedule) n=8 ;; *-[0-7]) n=$((${NAME##*-} + 1)) ;; *) n=1 ;; esac
          curl --silent --show-error --fail --header "Authorization: Bearer $TOKEN" \
            --data "{\"ref\": $REF, \"inputs\": {\"number\": \"timer-$n\"}}" \
            "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/workflows/pipeline.yml/dispatches"
        env:
          NAME: ${{ github.event.inputs.number || github.event_name }}
          REF: ${{ toJSON(github.ref_name) }}
          TOKEN: ${{ github.token }}
