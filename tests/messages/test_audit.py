from inline_snapshot import snapshot

from pipeline.protocol.entries import Prepared
from pipeline.tools.audit import links as audit
from tests.messages.samples import ASSENT, HEAD, LINT, PARENT, URL, read


def test_audit_messages():
    assert read(audit.conclusion([])) == snapshot("The chain is complete.")
    assert read(audit.conclusion(["review"])) == snapshot("The chain is broken at: review.")
    assert read(audit.no_pull(1, URL)) == snapshot(
        "[merge, gap] The records of #1 name no pull request. Give the pull request's number."
    )
    assert read(audit.condition_unmet("It has the label `wip`.", URL)) == snapshot(
        "[approval, gap] By today's settings it should not have been merged. It has the label `wip`."
    )
    assert read(audit.not_merged(2, URL)) == snapshot("[merge, gap] #2 is not merged.")
    assert read(audit.damaged(2, "edited", URL)) == snapshot(
        "[records, gap] One of the pipeline's comments on #2 was edited."
    )
    assert read(audit.too_new(2, URL)) == snapshot(
        "[records, gap] A newer version wrote records on #2. Audit it with that version."
    )
    assert read(audit.by_a_person(None, URL)) == snapshot(
        "[issue, holds] None: a deleted account opened the pull request."
    )
    assert read(audit.issue_unknown("fix/1", URL)) == snapshot(
        "[issue, gap] No issue has a record of the push to fix/1."
    )
    assert read(audit.issue(1, "Wrong answer", "approved", "ada", URL)) == snapshot(
        "[issue, holds] #1 (Wrong answer), approved by ada."
    )
    assert read(audit.issue_unapproved(1, URL)) == snapshot(
        "[issue, gap] No maintainer's approval of #1 stands from before its fix was pushed."
    )
    assert read(audit.commit_of_unknown_maker(HEAD, 2, URL)) == snapshot(
        "[commit, holds] 123456789012, the head of #2. A card was edited or deleted, so it is not known who made it."
    )
    assert read(audit.commit(HEAD, 2, "fix", URL)) == snapshot(
        "[commit, holds] 123456789012, the head of #2: the pipeline's fix."
    )
    assert read(audit.another_head(PARENT, HEAD, URL)) == snapshot(
        "[commit, gap] 123456789012 was merged, but the pipeline had meant to merge another head, abcdef0123ab."
    )
    assert read(audit.checks([LINT], False, URL)) == snapshot("[checks, gap] Not passed: lint (failed).")
    assert read(audit.checks([], True, URL)) == snapshot(
        "[checks, gap] The settings name checks that have no result on this commit."
    )
    assert read(audit.reviewed(ASSENT, URL)) == snapshot("[review, holds] Passed by critic, with no findings.")
    assert read(audit.passed("ada", URL)) == snapshot("[review, holds] Passed by the maintainer ada.")
    assert read(audit.unreviewed(True, URL)) == snapshot(
        "[review, gap] The latest review of this commit asks for changes."
    )
    assert read(audit.approved("ada", HEAD, ["deploy"], False, URL)) == snapshot(
        "[approval, holds] ada approved 123456789012 with /pipeline ship (deploy)."
    )
    assert read(audit.approval_lost("edited", "ada", URL)) == snapshot(
        "[approval, gap] The approval by ada was edited afterwards."
    )
    assert read(audit.unapproved(URL)) == snapshot(
        "[approval, gap] No maintainer's approval covered this commit when it was merged."
    )
    assert read(
        audit.carried(Prepared(lease=7, task="repair", commit=HEAD, parent=PARENT, branch="fix/1"), URL)
    ) == snapshot("[carry-over, holds] From abcdef0123ab to 123456789012, by the pipeline's repair.")
    assert read(audit.merged(HEAD, "main", "ada", False, URL)) == snapshot(
        "[merge, gap] Merged into main as 123456789012 by ada, outside the pipeline."
    )
    assert read(audit.not_asked()) == snapshot("[deploy, holds] None was asked for.")
    assert read(audit.skipped("release", "ada", URL)) == snapshot("[release, holds] Skipped by ada.")
    assert read(audit.never_ran("deploy", URL)) == snapshot(
        "[deploy, gap] The approval asks for a deploy, but no run of it is recorded."
    )
    assert read(audit.ran("deploy", "deploy.yml", "success", 3, URL)) == snapshot(
        "[deploy, holds] deploy.yml succeeded, for the later #3, which holds this commit."
    )
    assert read(audit.run_gone("deploy", "deploy.yml", False, URL)) == snapshot(
        "[deploy, gap] GitHub no longer has the run of deploy.yml; its result is unknown."
    )
    assert read(audit.unfinished(URL)) == snapshot(
        "[ending, gap] The pipeline has not recorded that everything after the merge is done."
    )
    assert read(audit.reviewed_itself("writer", URL)) == snapshot(
        "[review, gap] writer reviewed its own commit, though the settings have another agent for that."
    )
    assert read(audit.not_up_to_date("main", URL)) == snapshot(
        "[base, gap] The head did not contain the tip of main, so what was merged is not what was checked."
    )
    assert read(audit.objected("ada", URL)) == snapshot(
        "[approval, gap] ada requested changes after the approval, and that still stood."
    )
    assert read(audit.not_named("deploy", "ship.yml", URL)) == snapshot(
        "[deploy, gap] ship.yml ran, though the settings did not name it at the merge."
    )
    assert read(audit.went_over("deploy", "deploy.yml", URL)) == snapshot(
        "[deploy, gap] deploy.yml was started over a run that may be of a newer commit."
    )


def test_links_after_the_merge():
    assert read(audit.opened_for("revert", 7, URL)) == snapshot(
        "[issue, holds] None: the pipeline opened it to revert #7."
    )
    assert read(audit.passed_by_command("ada", "revert", 7, URL)) == snapshot(
        "[review, holds] None was needed: it is git's own revert of #7, which the maintainer ada asked for."
    )
    assert read(audit.deploy_typed("ada", URL)) == snapshot(
        "[request, holds] ada asked for the deploy with /pipeline deploy."
    )
    assert read(audit.deploy_untyped(URL)) == snapshot(
        "[request, gap] The /pipeline deploy was edited or deleted, or is not a maintainer's today."
    )
    assert read(audit.reverted(HEAD, 9, URL)) == snapshot("[revert, holds] Reverted by 123456789012, in #9.")


def test_checks_that_have_expired():
    assert read(audit.checks_unknown([], URL)) == snapshot(
        "[checks, gap] GitHub shows no checks, but it deletes old ones, and the merge has no record of them."
    )
