# ruff: noqa: E501
from datetime import date

from inline_snapshot import snapshot

from pipeline.messages import issue
from pipeline.protocol.tasks import Task
from tests.messages.samples import ADA, CHANGE, CHOICE, HEAD, TRIAGED, read


def test_issue_messages():
    assert read(issue.CLOSED) == snapshot("The issue is closed.")
    assert read(issue.DEAD_END) == snapshot("The attempt came to a dead end.")
    assert read(issue.CHOSEN_PLAN) == snapshot("the triage's plan (it offers no choice)")
    assert read(issue.EDITED_SINCE) == snapshot(
        "(Left out: someone who is no maintainer edited it after the approval. Go by the triage.)"
    )
    assert read(issue.not_approved(True)) == snapshot("""\
[maintainer, problem] The label `approved` does not count: no maintainer set it, or it was for earlier work.
Type `/pipeline fix`.\
""")
    assert read(issue.not_approved(False)) == snapshot("""\
[maintainer, problem] The label `approved` is missing.
Add it, or type `/pipeline fix`.\
""")
    assert read(issue.approval_lapsed()) == snapshot("""\
[maintainer, problem] The label `approved` or `ready-fix` lapsed: someone who is not a maintainer edited the issue afterwards.
Read it again, then type `/pipeline fix`.\
""")
    assert read(issue.awaiting_answer("scope", "`verify` still fails.\n\nIts output")) == snapshot("""\
[maintainer, problem] The fix stopped and needs `approved` again: the change could not be completed. `verify` still fails.
How should the work continue? Type `/pipeline fix <your answer>`.\
""")
    assert read(issue.awaiting_choice(2)) == snapshot("""\
[maintainer, choice] The triage offers a choice, and no maintainer has made it yet.
Type `/pipeline fix 2`, or another option's number.\
""")
    assert read(issue.awaiting_approval_of_choice()) == snapshot("""\
[maintainer, choice] The triage offers a choice. A maintainer has commented since, but a comment approves nothing.
Type `/pipeline fix`, and the agent reads which option is meant. With a number, that one is built.\
""")
    assert read(issue.awaiting_reporter(issue.not_approved(False))) == snapshot("""\
[author, problem] The reporter was asked how to reproduce this. The label `approved` is missing.
Answer in a comment. A maintainer can continue without that, with `/pipeline fix`.\
""")
    assert read(issue.reporter_answered(issue.not_approved(False))) == snapshot("""\
[maintainer, problem] The reporter has answered, which starts no work.
Read the answer, then type `/pipeline fix` or close the issue.\
""")
    assert read(issue.reporter_answered(issue.awaiting_choice(2))) == snapshot("""\
[maintainer, choice] The reporter has answered, which starts no work. The triage offers a choice, and no maintainer has made it yet.
Type `/pipeline fix 2`, or another option's number.\
""")
    assert read(issue.manual()) == snapshot("""\
[maintainer, problem] The issue is labelled `manual`: the work is outside the repository.
Do it by hand, or remove the label.\
""")
    assert read(issue.unfinished_route(7)) == snapshot("""\
[maintainer, problem] The triage's routing is unfinished or damaged.
Let it finish, or void it with a comment that holds the line `<!-- pp:triage-route-void claim=7 -->`.\
""")
    assert read(issue.queued(Task.FIX)) == snapshot("""\
[pipeline, queued] Queued for the fix.
It starts by itself in its turn. To start it now, run the pipeline with its number.\
""")
    assert read(issue.left_behind("fix/1")) == snapshot("The work stopped, and the branch `fix/1` is left behind.")
    assert read(issue.priority_conflict(1, ("queue:p0", "queue:p2"))) == snapshot(
        "#1 has conflicting priorities (queue:p0, queue:p2); the most urgent counts."
    )
    assert read(issue.handing_off()) == snapshot(
        "[pipeline, handoff] Another run is handing this issue to a maintainer."
    )
    assert read(issue.in_pull(2)) == snapshot("[pipeline, other_item] The work is in #2.")
    assert read(issue.claimed_by(2)) == snapshot("""\
[author, other_item] #2 is open and names this issue.
The fix is left to #2. If the pipeline should take over, close it or remove the reference.\
""")
    assert read(issue.shared_plan(2)) == snapshot("[pipeline, other_item] Waiting for the plan in #2.")
    assert read(issue.plan_elsewhere()) == snapshot("""\
[maintainer, problem] The label `plan-needed` or `plan-in-review` says that someone else's plan comes first.
Remove it to continue.\
""")
    assert read(issue.withdrawn_after_pull(2)) == snapshot("""\
[maintainer, problem] The issue was closed or lost `approved` just as #2 opened.
Close #2, or approve the open issue again with `/pipeline fix`.\
""")
    assert read(issue.foreign_branch("fix/1")) == snapshot("""\
[maintainer, problem] The branch `fix/1` holds someone else's work, so it was left alone.
Rename or delete it, then type `/pipeline retry`.\
""")
    assert read(issue.pull_refused("fix/1", "Not permitted")) == snapshot("""\
[maintainer, problem] The change is on `fix/1`, but GitHub refused the pull request.
Switch on “Allow GitHub Actions to create and approve pull requests” in Settings › Actions › General, or give the token `pull-requests: write`. Then type `/pipeline retry`; the agent will not run again.
```text
Not permitted
```\
""")
    assert read(issue.branch_refused("fix/1", "Not permitted")) == snapshot("""\
GitHub refused to create `fix/1`. The token needs `contents: write`, no rule may forbid that name, and no branch may be called just `fix`.

```text
Not permitted
```\
""")
    assert read(issue.push_refused("fix/1", "No workflow scope")) == snapshot("""\
GitHub refused the push to `fix/1`. The patch is kept with the run, as `change.patch`.

Only a token with the `workflows` permission may change a workflow file.

```text
No workflow scope
```\
""")
    assert read(issue.about_to_push(HEAD, "fix/1")) == snapshot("Pushing `1234567` to `fix/1`.")
    assert read(issue.in_work(2, is_plan=False)) == snapshot("""\
Opened #2 with a fix.

<!-- pp:in-work -->\
""")
    assert read(issue.in_work(2, is_plan=True)) == snapshot("Opened #2 with a plan.")
    assert read(issue.settled(2)) == snapshot("#2 was merged.")
    assert read(issue.afresh(2)) == snapshot("#2 was closed without a merge, and the issue has been approved again.")
    assert read(issue.pull_closed(2, ADA, is_plan=False)) == snapshot("""\
**#2 was closed without a merge.**

@ada Type `/pipeline fix <what should be different>` to start afresh.\
""")
    assert read(issue.chosen_by_answer("ada")) == snapshot("as ada answered on the issue")
    assert read(issue.chosen_by_command(2, "ada")) == snapshot("2 (chosen by ada)")
    assert read(issue.chosen_by_label(2)) == snapshot("2 (label `decision:2`)")
    assert read(issue.chosen_by_recommendation(2)) == snapshot("2 (the triage's recommendation)")
    assert read(issue.NONE_CHOSEN) == snapshot("none, as the triage recommends none")
    assert read(
        issue.chosen_by_reading(1, [("ada", "https://x.test/1"), ("bo", "https://x.test/2")], None)
    ) == snapshot("1 (as the agent read [bo's comment](https://x.test/2), [ada's comment](https://x.test/1))")
    assert read(issue.chosen_by_reading(2, [("ada", "https://x.test/1")], issue.chosen_by_label(2))) == snapshot(
        "2 (label `decision:2`), which the agent kept after reading [ada's comment](https://x.test/1)"
    )
    assert read(issue.choice_in_doubt(issue.chosen_by_label(2))) == snapshot(
        "2 (label `decision:2`). ⚠️ The agent's answer names another, so check what was built."
    )
    assert read(issue.no_option_named((1, 2))) == snapshot(
        "A maintainer commented after the triage, and the agent did not say which option that means. The triage offers these options: 1, 2. One number is an answer."
    )
    assert read(issue.handoff_question(7, "not-reproducible", "It works here.", ADA, True, "bo")) == snapshot("""\
**The automatic fix stopped: the problem could not be reproduced.**

It works here.

@bo Can you add what is missing to reproduce this? Answer in a comment, and a maintainer will read it.

@ada Once it is clear how to reproduce it, a maintainer types `/pipeline fix` or `/pipeline fix <your answer>`.

<!-- pp:fix-issue-handoff-question claim=7 reason=not-reproducible -->

<!-- pp:reply -->\
""")
    assert read(issue.plan_needed(1, 7, "plan", "docs/plans/a.md")) == snapshot("""\
This needs a plan first: `docs/plans/a.md` comes in a pull request of its own.

<!-- pp:plan-needed issue=1 triage-comment=7 choice=plan -->\
""")
    assert read(issue.plan_landed("docs/plans/a.md")) == snapshot(
        "The plan `docs/plans/a.md` is there, so the issue is back in the queue."
    )
    assert read(issue.no_choice((1, 2), ["decision:3"])) == snapshot(
        "The triage offers these options: 1, 2. One number is an answer. The issue is labelled `decision:3`."
    )
    assert read(issue.handoff_question(7, "needs-choice", "Both fit.", ADA, outsider=True)) == snapshot("""\
**The automatic fix stopped: it takes a choice that only a maintainer can make.**

Both fit.

@ada A maintainer's answer is needed. What should be built? Type `/pipeline fix <your answer>`.

<!-- pp:fix-issue-handoff-question claim=7 reason=needs-choice -->

<!-- pp:reply -->\
""")
    assert read(issue.triage(TRIAGED, "ready-fix", ADA, outsider=False)) == snapshot("""\
### Triage

Bug · reproduced, by the agent's own account · a small change

**Cause**

A typo.

**Plan**

Add one.

No decision is needed: the work starts in its turn. A maintainer can stop it with the label `hold`.

<!-- pp:triage -->\
""")
    assert read(issue.triage(TRIAGED, "manual", ADA, outsider=False)) == snapshot("""\
### Triage

Bug · reproduced, by the agent's own account · a small change

**Cause**

A typo.

**Plan**

Add one.

@ada This cannot be done in the repository, so a maintainer has to do it by hand.

<!-- pp:triage -->\
""")
    assert read(issue.triage(CHOICE, "needs-decision", ADA, outsider=True)) == snapshot("""\
### Triage

Enhancement

**Option 1**

Add.

**Option 2, recommended**

Round.

@ada A maintainer chooses: type `/pipeline fix 2`, or another number.

<!-- pp:triage -->

<!-- pp:options=1,2 pp:recommend=2 -->

<!-- pp:reply -->\
""")
    assert read(issue.pull_title("Add  one")) == snapshot("Add one")
    assert read(issue.pull_body(1, CHANGE, "2", None, is_plan=False)) == snapshot("""\
It was off by one.

Option: 2

<!-- pp:evidence 1234567890123456789012345678901234567890 -->

**Evidence** for `1234567`

- Passed on this very tree: `pytest`.
- The old code passes verification, and fails it once the change's tests (`test_a.py`) are put in.

<details><summary>The tests' output on the old code</summary>

```text
assert 41 == 42
```

</details>

<!-- pp:evidence-end -->

An AI model wrote this change and its description, through Patch Pipeline.

Fixes #1

<!-- pp:fix issue=1 -->\
""")
    assert read(issue.pull_body(1, CHANGE, "2", None, is_plan=True)) == snapshot("""\
It was off by one.

Option: 2

An AI model wrote this change and its description, through Patch Pipeline.

This is the plan for #1. Its merge returns that issue to the queue.

<!-- pp:plan issue=1 -->\
""")


def test_a_pull_request_that_is_taken_up():
    assert read(issue.taken_up(2)) == snapshot("Found #2, which the pipeline opened for this issue.")


def test_an_approval_from_before_the_installation():
    assert read(issue.approved_too_early(date(2026, 1, 31))) == snapshot("""\
[maintainer, problem] The issue was approved before 2026-01-31, the start date in the settings, so that approval starts nothing.
To have it fixed, type `/pipeline fix`, or remove `approved` and add it again.\
""")


def test_a_part_was_merged():
    assert read(issue.part_merged(2, "Add the parser", "The printer.", ["ada"])) == snapshot("""\
**#2 was merged as a part of this issue, which stays open.**

**What is left**

The printer.

@ada Type `/pipeline fix` for the rest, or `/pipeline fix <the next step>`, or close the issue.\
""")
    assert read(issue.awaiting_the_rest(2)) == snapshot("""\
[maintainer, problem] #2 was merged as a part of this issue, which stays open.
Type `/pipeline fix` for the rest, or `/pipeline fix <the next step>`, or close the issue.\
""")
