# ruff: noqa: E501
from inline_snapshot import snapshot

from pipeline.messages import merge
from pipeline.protocol.commands import Command
from pipeline.protocol.entries import Prepared
from pipeline.protocol.orders import Difference
from pipeline.protocol.snapshot import Comment, Edit, Event, EventKind, ReviewRule
from pipeline.protocol.status import ShipRefusal
from tests.messages.samples import HEAD, NOW, read


def test_merge_messages():
    assert read(merge.ship(HEAD)) == snapshot("/pipeline ship 123456789012")
    assert read(merge.offer(None, ("deploy", "notify"), ("deploy",))) == snapshot("""\
[maintainer, offer] Ready to ship.
Type `/pipeline ship` to merge and deploy.
To choose what follows the merge, keep the options you want, or put `none` in their place: `/pipeline ship deploy notify`\
""")
    assert read(merge.joined(["a", "b", "c"])) == snapshot("a, b and c")
    assert read(merge.ship_refused(ShipRefusal.TOO_EARLY, HEAD, "main", None, False)) == snapshot(
        "Nothing is approved: this did not come after a passing review. Say it again once the card offers it, or type `/pipeline ship 123456789012` to merge that commit once its checks and review pass."
    )
    assert read(merge.ship_refused(ShipRefusal.STILL_BLOCKED, HEAD, "main", None, False)) == snapshot(
        "Nothing is approved: the review asks for changes. To merge it as it is, type `/pipeline pass` and then `/pipeline ship`."
    )
    assert read(merge.ship_refused(ShipRefusal.STACKED, HEAD, "feature", None, False)) == snapshot(
        "Nothing is approved: this is stacked on `feature`. Once its base is the default branch it is reviewed again, and the card offers `/pipeline ship`."
    )
    assert read(merge.ship_refused(ShipRefusal.SHA_NEEDED, HEAD, "main", None, False)) == snapshot(
        "Nothing is approved: here the approval has to name the commit. Type `/pipeline ship 123456789012`."
    )
    assert read(merge.ship_refused(ShipRefusal.MAY_MEAN_ANOTHER, HEAD, "main", None, False)) == snapshot(
        "Nothing is approved: `1234567` has replaced another commit, and you may have meant that one. Look at it, then type `/pipeline ship 123456789012`."
    )
    assert read(merge.ship_refused(ShipRefusal.UNKNOWN_SHA, HEAD, "main", "0000000", False)) == snapshot(
        "Nothing is approved: `0000000` does not name this pull request's head. For that, type `/pipeline ship 123456789012`."
    )
    assert read(merge.ship_refused(ShipRefusal.AMBIGUOUS_SHA, HEAD, "main", "1234567", False)) == snapshot(
        "Nothing is approved: more than one commit here begins with `1234567`. Type `/pipeline ship` with the whole SHA of the one that you read."
    )
    assert read(merge.ship_refused(ShipRefusal.HEAD_MOVED, HEAD, "main", None, False)) == snapshot(
        "The approval no longer stands: the branch or its base has changed. Type `/pipeline ship` when the card offers it."
    )
    assert read(merge.ship_refused(ShipRefusal.CHANGES_REQUESTED, HEAD, "main", None, False)) == snapshot(
        "The approval no longer stands: a later review asked for changes. Type `/pipeline ship` when the card offers it."
    )
    assert read(merge.ship_refused(ShipRefusal.REPAIRED, HEAD, "main", None, False)) == snapshot(
        "The approval no longer stands: a repair changed more than an approval carries over to. Type `/pipeline ship` when the card offers it."
    )
    assert read(merge.ship_refused(ShipRefusal.RESTARTED, HEAD, "main", None, False)) == snapshot(
        "The approval no longer stands: the records started afresh. Type `/pipeline ship` when the card offers it."
    )
    assert read(merge.ship_refused(ShipRefusal.WITHDRAWN, HEAD, "main", None, True)) == snapshot(
        "The approval no longer stands: a `hold`, a close or the removal of `ship` withdrew it. Type `/pipeline ship 123456789012` when the card offers it."
    )
    assert read(merge.behind("main")) == snapshot("""\
[maintainer, problem] This has to be up to date with `main` before it can merge.
Update the branch; the new commit needs its own approval.\
""")
    assert read(merge.in_line(3)) == snapshot(
        "[pipeline, other_item] Waiting for #3 to merge, as pull requests take in their base and merge one at a time."
    )
    assert read(merge.computing(NOW)) == snapshot(
        "[GitHub, mergeability] GitHub is working out whether this can merge."
    )
    assert read(merge.merging(HEAD, "ada", ("delete-branch", "deploy", "notify"))) == snapshot(
        "Merging `1234567`, as approved by ada. Next: delete the branch and deploy."
    )
    assert read(merge.status_line(True)) == snapshot("Checked, reviewed and approved")
    assert read(merge.status_line(False)) == snapshot("Waiting for checks, review and a maintainer's approval")
    assert read(merge.status_unset()) == snapshot("""\
[pipeline, failure] GitHub did not confirm the commit status.
The next run tries again.\
""")
    assert read(merge.merge_refused("At least 1 approving review is required.")) == snapshot("""\
[maintainer, problem] GitHub refused the merge: At least 1 approving review is required.
Approve it in a GitHub review as well, then type `/pipeline retry`.\
""")
    assert read(merge.in_merge_queue()) == snapshot("[GitHub, merge_queue] In the merge queue.")
    assert read(merge.left_merge_queue("CI_TIMEOUT", job_token=True)) == snapshot("""\
[maintainer, problem] This left the merge queue without a merge: ci timeout.
Type `/pipeline retry` to queue it again, or `/pipeline fix <note>` to have it changed.
What `GITHUB_TOKEN` queues starts no workflow. If the queue needs one, give the pipeline an App's token.\
""")
    assert read(merge.REPLACED) == snapshot("A later approval has taken the place of an earlier one.")
    assert read(merge.STUCK_QUEUE_REMEDY) == snapshot("Look at the merge queue and its checks")
    assert read(merge.suspended(["ada", "grace"], None)) == snapshot("""\
[maintainer, changes_requested] The approval is suspended: ada and grace requested changes.
It counts again once they approve or their review is dismissed. Type `/pipeline ship` to merge all the same, or `/pipeline fix <note>` to have it changed.\
""")
    assert read(merge.ship_refused(ShipRefusal.LOST_ACCESS, HEAD, "main", None, False)) == snapshot(
        "The approval no longer stands: its author is no longer a maintainer. Type `/pipeline ship` when the card offers it."
    )


def test_a_branch_rules_approval():
    assert read(merge.with_branch_rule(merge.offer(None, (), ()), [])) == snapshot("""\
[maintainer, offer] Ready to ship.
Type `/pipeline ship` to merge. A branch rule also wants an approving review on GitHub.
To choose what follows the merge, keep the options you want: `/pipeline ship `\
""")
    assert read(merge.lacks_approval(ReviewRule(1))) == snapshot("""\
[maintainer, problem] A branch rule wants an approving review on GitHub.
Approve it there, and the merge continues by itself. If the pipeline may bypass that rule, type `/pipeline retry`.\
""")
    assert read(merge.lacks_approval(ReviewRule(2, code_owners=True, last_push=True))) == snapshot("""\
[maintainer, problem] A branch rule wants 2 approving reviews on GitHub. Files that have a code owner need theirs. One by whoever pushed last does not count.
Approve it there, and the merge continues by itself. If the pipeline may bypass that rule, type `/pipeline retry`.\
""")


def test_what_could_not_be_checked():
    assert read(merge.unread(None)) == snapshot("""\
[maintainer, problem] Some activity after the approval could not be read, so a maintainer may have objected.
Read what came since, then type `/pipeline ship` again.
GitHub withholds it, or too many people have written for each one's access to be looked up. To avoid those look-ups, list the `maintainers` in the settings.\
""")


def test_what_is_not_done():
    assert read(merge.not_ours_to_merge("release/1.x", "main")) == snapshot(
        "Nothing is approved: this goes into `release/1.x`, and the pipeline merges only into `main`. Merge it by hand."
    )
    assert read(merge.dropped(["preview", "release"], is_plan=False)) == snapshot(
        "The approval counts, but without `preview` and `release`: the settings name no workflow for that."
    )
    assert read(merge.dropped(["deploy"], is_plan=True)) == snapshot(
        "The approval counts, but without `deploy`: a plan is only merged."
    )
    assert read(merge.status_line(False, by_hand=True)) == snapshot("Waiting for checks and review")
    assert read(merge.status_line(True, by_hand=True)) == snapshot("Checked and reviewed, to be merged by hand")


def test_an_approval_that_has_ended():
    said = Comment(5, "c5", "ada", NOW, "Wait")

    def done(action, on_issue=None, is_edit=False):
        return merge.what_was_done("ada", action, "https://x.test/c5", on_issue, is_edit=is_edit)

    assert read(merge.what_was_done("ada", Command(said, 0, "cancel", "", ""), "", None, is_edit=False)) == snapshot(
        "ada typed the command `cancel`"
    )
    assert [done(said), done(said, 1, is_edit=True), done(Edit("ada", NOW))] == snapshot(
        [
            "ada wrote [a comment](https://x.test/c5)",
            "on #1, ada edited [a comment](https://x.test/c5)",
            "ada edited the description",
        ]
    )
    kinds = [(EventKind.UNLABELED, "approved"), (EventKind.CLOSED, None), (EventKind.OTHER, "TransferredEvent")]
    assert [done(Event(kind, "e1", "ada", NOW, subject), 1) for kind, subject in kinds] == snapshot(
        [
            "on #1, ada removed the label `approved`",
            "on #1, ada closed it",
            "on #1, ada did something that GitHub calls `TransferredEvent`",
        ]
    )
    assert read(merge.interrupted(done(said), HEAD)) == snapshot(
        "The approval no longer stands: ada wrote [a comment](https://x.test/c5). Type `/pipeline ship 123456789012` to approve again."
    )
    assert read(merge.interrupted("ada typed `fix`", HEAD, is_rework=True)) == snapshot(
        "The approval no longer stands: ada typed `fix`. Once the rework has passed its review, `/pipeline ship` approves it."
    )
    assert read(merge.blocking_label("wip", 1)) == snapshot("""\
[maintainer, problem] The approval is suspended: #1 has the label `wip`.
Remove the label, and the merge continues by itself.\
""")
    assert read(merge.not_merged("a rework")) == snapshot("Not merged: waiting for a rework")
    assert read(merge.LEAVING_QUEUE) == snapshot("Taking this out of the merge queue.")


def test_the_offer_after_a_repair():
    files = (Difference(path="tests/test_auth.py", why="test"), Difference(path="auth.py", why="not in the diff"))
    repair = Prepared(lease=1, task="repair", commit=HEAD, parent=HEAD, branch="fix/1", differences=files)
    assert read(merge.with_differences(merge.offer(HEAD, ("notify",), ()), [repair], "https://x.test")) == snapshot("""\
[maintainer, offer] Ready to ship.
Type `/pipeline ship 123456789012` to merge.
The earlier approval does not cover [the repair since then](https://x.test). Its changes include:

- `tests/test_auth.py`, a test
- `auth.py`, which the approved commit left alone

To choose what follows the merge, keep the options you want: `/pipeline ship 123456789012 notify`\
""")


def test_an_offer_warns_of_the_existing_tests():
    commit = Prepared(lease=1, task="fix", commit="1" * 40, parent="", branch="", warning="⚠️ Tests fail.")
    offer = merge.offer(None, (), ())
    assert [merge.with_warning(offer, commit, is_head=each).detail for each in (True, False)] == snapshot(
        [
            """\
⚠️ Tests fail.

To choose what follows the merge, keep the options you want: `/pipeline ship `\
""",
            """\
This was seen on `1111111`:

⚠️ Tests fail.

To choose what follows the merge, keep the options you want: `/pipeline ship `\
""",
        ]
    )


def test_a_request_for_changes_under_a_branch_rule():
    assert read(merge.objection_blocks(["ada"])) == snapshot("""\
[maintainer, problem] A branch rule blocks the merge while ada requests changes.
Have them approve it, or dismiss their review, and the merge continues by itself. If the pipeline may bypass that rule, type `/pipeline retry`.\
""")


def test_workflows_that_the_merge_will_not_start():
    offer, files = merge.offer(None, (), ()), [f"{number}.yml" for number in range(12)]
    assert merge.with_unstarted_workflows(offer, files[:2]).detail == snapshot("""\
This merge will not start `0.yml` and `1.yml`, because a push by `GITHUB_TOKEN` starts no workflow. `pipeline init --auth app` changes that.

To choose what follows the merge, keep the options you want: `/pipeline ship `\
""")
    assert "`9.yml` and 2 more, because" in merge.with_unstarted_workflows(offer, files).detail
