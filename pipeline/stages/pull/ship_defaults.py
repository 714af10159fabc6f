"""The options that a `ship` without any gets."""

from collections.abc import Iterator

from pipeline.protocol.questions import PresenceOf
from pipeline.protocol.reverts import commits_named_in, is_branch_for
from pipeline.protocol.tasks import Task
from pipeline.state import PullState
from pipeline.state.production import Deploy


def ship_defaults(pull: PullState) -> tuple[str, ...]:
    """`merge.defaults`, with `deploy` added if the pull request reverts something that was deployed."""
    defaults = pull.config.merge.defaults
    if Task.DEPLOY in defaults or not pull.config.workflows_for(Task.DEPLOY):
        return defaults
    # A workflow that a push starts deploys the revert by itself.
    needs_deploy = any(not deploy.by_push for deploy in _reverted_deploys(pull))
    return (*defaults, Task.DEPLOY.value) if needs_deploy else defaults


def _reverted_deploys(pull: PullState) -> Iterator[Deploy]:
    """The deploys of what the pull request says that it reverts, if its files bear that out."""
    undone = pull.undone
    if undone and is_branch_for(pull.branch, undone.number, undone.branch):
        deploys = undone.production.deploys_with(undone.merge_commit or "", undone.merged_at)
        if deploys and (pull.is_our_revert or pull.ask(PresenceOf(undone.reverts.change, pull.head)).lacks_some):
            yield from deploys
    elif not pull.is_fork:
        for change in pull.reverts.changes_named(commits_named_in(f"{pull.head_message}\n{pull.body}"), pull.head):
            deploys = pull.production.deploys_with(change.commit, None)
            if deploys and pull.ask(PresenceOf(change, pull.head)).lacks_some:
                yield from deploys
