"""Pushes and refs."""

from pipeline.errors import Untried
from pipeline.protocol import writes as w
from pipeline.protocol.snapshot import is_bot
from pipeline.tools.selftest import fixtures, marks
from pipeline.tools.selftest.assumption import REPORT, Assumptions, Seen
from pipeline.tools.selftest.scratch import Scratch, accepted

ASSUMPTIONS = Assumptions()
_NEEDS_PERMISSION = "`workflows: write`"  # In the pipeline's own explanation of such a refusal.


def described(reply: w.Reply) -> str:
    return "It was accepted." if isinstance(reply, w.Accepted) else reply.reason


@ASSUMPTIONS.add("That one issue gets one branch and one pull request.", REPORT)
def branch_is_created_once(scratch: Scratch) -> Seen:
    """Creating a branch that exists is refused, even at the same commit."""
    create = w.CreateBranch(f"{marks.FOLDER}{scratch.unique()}", scratch.default_branch().tip)
    scratch.do(create)
    if isinstance(again := scratch.attempt(create), w.Uncertain):
        accepted(again, "the second try")
    return isinstance(again, w.Refused) and again.lost_race, f"The second try: {described(again)}"


@ASSUMPTIONS.add("That no push overwrites another.", REPORT)
def push_with_lease_is_atomic(scratch: Scratch) -> Seen:
    """Of two pushes at once that expect the same commit, one wins and the other is refused."""
    branch = scratch.branch(scratch.commit(scratch.default_branch().tip))
    rivals = [scratch.commit(branch.tip) for _ in range(2)]
    replies = scratch.commits.push_at_once(branch.name, branch.tip, rivals)
    tip = scratch.commits.tip(branch.name)
    if tip not in rivals:
        raise Untried(f"Neither push arrived. {described(replies[0])}")
    other = replies[1 - rivals.index(tip)]
    if isinstance(other, w.Uncertain) and "was accepted" not in other.reason:
        accepted(other, "a push")
    return isinstance(other, w.Refused), f"The push that lost: {described(other)}"


def _is_refused_as_a_workflow(reply: w.Reply) -> bool:
    return isinstance(reply, w.Refused) and _NEEDS_PERMISSION in reply.reason


@ASSUMPTIONS.add("What the pipeline says when a change touches a workflow.")
def workflow_files_are_refused(scratch: Scratch) -> Seen:
    """GITHUB_TOKEN cannot push a new workflow file, and GitHub says so in words that the pipeline knows."""
    scratch.need_actions_token()
    branch = scratch.branch(scratch.commit(scratch.default_branch().tip))
    text = fixtures.render()[marks.workflow_path(marks.DEPLOY)] + f"# {scratch.unique()}\n"
    commit = scratch.commit(branch.tip, files={marks.workflow_path(f"{marks.NAME}-new.yml"): text})
    reply = scratch.commits.push(branch.name, branch.tip, commit)
    refused = _is_refused_as_a_workflow(reply)
    return refused, "It was refused for lack of the permission." if refused else described(reply)


@ASSUMPTIONS.add("Whether a branch can take in a base whose workflows have changed.")
def known_workflow_files_are_refused(scratch: Scratch) -> Seen:
    """GITHUB_TOKEN cannot bring a workflow file onto a branch, even if another branch holds that very file."""
    scratch.need_actions_token()
    scratch.once(fixtures.workflows)
    history = [each["sha"] for each in scratch.pages("commits")]
    if marks.workflow_path(marks.DEPLOY) in scratch.commits.paths(history[-1]):
        raise Untried("It needs a commit from before the workflows were added.")
    base = scratch.default_branch().tip
    branch = scratch.branch(scratch.commit(history[-1]))
    reply = scratch.commits.push(branch.name, branch.tip, scratch.commit(base, branch.tip))
    if not (refused := _is_refused_as_a_workflow(reply)):
        accepted(reply, "a push")
    return refused, "It was refused for lack of the permission." if refused else described(reply)


@ASSUMPTIONS.add("Branches that require signed commits.", "Let the pipeline's account bypass the rule on signatures.")
def bots_commits_are_signed(scratch: Scratch) -> Seen:
    """GitHub signs a commit that a bot makes through the Git Data API."""
    if not is_bot(scratch.repository.viewer):
        scratch.need_actions_token()
    tip = scratch.default_branch().tip
    tree = scratch.rest("GET", f"git/commits/{tip}")["tree"]["sha"]
    made = scratch.rest("POST", "git/commits", message=f"{marks.TITLE} a signature", tree=tree, parents=[tip])
    return bool(made["verification"]["verified"]), f"GitHub calls the signature {made['verification']['reason']}."
