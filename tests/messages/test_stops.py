# ruff: noqa: E501
from datetime import datetime

from inline_snapshot import snapshot

from pipeline.messages import stops
from pipeline.protocol.orders import GaveUp
from pipeline.protocol.snapshot import Edit, Event, EventKind
from pipeline.protocol.tasks import Task
from tests.messages.samples import ADA, URL, read


def test_stops_messages():
    assert read(stops.RETRY) == snapshot("/pipeline retry")
    assert read(stops.announcement(stops.on_hold(1), ADA)) == snapshot("""\
**#1 is on `hold`.**

@ada Remove the label to continue.\
""")
    assert read(stops.heard("pass")) == snapshot("Heard `/pipeline pass`.")
    assert read(stops.started(Task.FIX, URL, 9)) == snapshot(
        "Started the fix in [this run](https://x.test/actions/runs/9)."
    )
    assert read(stops.working_elsewhere(Task.FIX, datetime(2027, 1, 1, 13, 45))) == snapshot("""\
[pipeline, working] Working on the fix.
If that run has died, type `/pipeline retry`, or wait until 13:45 UTC.\
""")
    assert read(stops.working(Task.REVIEW)) == snapshot("[pipeline, working] Working on the review.")
    assert read(stops.attempt_failed(Task.FIX, "No answer")) == snapshot("""\
An attempt at the fix failed.

```text
No answer
```\
""")
    assert read(stops.refused("Not permitted")) == snapshot("""\
GitHub refused a step.

```text
Not permitted
```\
""")
    assert read(stops.will_retry(Task.FIX, "The agent failed.\nRetrying\nOverloaded")) == snapshot("""\
[pipeline, failure] An attempt at the fix failed: The agent failed. Overloaded.
The next run tries again.\
""")
    assert read(stops.out_of_attempts(Task.REVIEW, 3, "No answer")) == snapshot("""\
[maintainer, problem] Stopped the review after 3 attempts: No answer.
Type `/pipeline retry` for one more, or `/pipeline pass` to continue without a review.\
""")
    assert read(stops.out_of_attempts(Task.NOTES, 3, "")) == snapshot("""\
[maintainer, problem] Stopped the release notes after 3 attempts.
Type `/pipeline retry` for one more, `/pipeline notes <text>` to write them yourself, or `/pipeline skip-release`.\
""")
    assert read(stops.gave_up(GaveUp(reason="scope", summary="`pytest` fails.", log="1 failed"))) == snapshot("""\
`pytest` fails.

<details><summary>The end of the output</summary>

```text
1 failed
```

</details>\
""")
    assert read(stops.cost_cap(25.5, 25, 25)) == snapshot("""\
[maintainer, problem] The agents have cost $25.50 here, and the cap is $25.00.
Type `/pipeline retry` to allow another $25.00, or raise `limits.usd-per-issue`.\
""")
    assert read(stops.daily_cap(50)) == snapshot("""\
[maintainer, daily_cap] The cap of 50 agent runs in 24 hours is reached; this continues when there is room.
Type `/pipeline retry` to run it now, or raise `limits.agent-runs-per-day`.\
""")
    assert read(stops.crowded(1)) == snapshot(
        "Too many people have typed commands on #1 for each to be looked up. A maintainer who was not heard can type "
        "it again, or be listed under `maintainers` in the settings."
    )
    assert read(stops.on_hold(1)) == snapshot("""\
[maintainer, problem] #1 is on `hold`.
Remove the label to continue.\
""")
    assert read(stops.damaged("edited", "review")) == snapshot("""\
[maintainer, problem] One of the pipeline's comments was edited, so its records here cannot be trusted.
Type `/pipeline review` to start afresh.
Reviews and approvals are then needed again. Pushes, merges and deploys are remembered.\
""")
    assert read(stops.newer_format()) == snapshot("""\
[maintainer, problem] A newer version of the pipeline has written records here, and this version cannot read them.
Update the action's version in every workflow that uses it.\
""")
    assert read(stops.other_stage("merge")) == snapshot(
        "[pipeline, other_stage] The next step belongs to the stage `merge`."
    )
    assert read(stops.GITHUB_REMEDY) == snapshot("See whether https://www.githubstatus.com lists an outage")
    assert read(stops.overdue(stops.working(Task.FIX), 60, stops.GITHUB_REMEDY)) == snapshot("""\
[maintainer, problem] Working on the fix. That has not changed in 60 minutes.
See whether https://www.githubstatus.com lists an outage, or type `/pipeline retry` to wait again.\
""")
    assert read(stops.DISCARDED) == snapshot(
        "The card was edited, so the pipeline no longer trusts the records in it and may repeat a step."
    )


def test_paused():
    assert read(stops.paused()) == snapshot("""\
[maintainer, problem] The pipeline is paused.
Remove `paused` from `.github/pipeline.yml` to continue.\
""")


def test_a_red_base():
    assert read(stops.red_base(Task.FIX, "main", "`pytest` fails on 1a2b3c4, without the change.")) == snapshot("""\
[maintainer, red_base] The set-up or the tests fail on `main` itself, so the fix could not be verified.
Fix `main`, and the work continues by itself. To have the agent fix it, type `/pipeline retry`. \
If your own CI passes there, the settings may be at fault: try `setup` and `fix.verify` of `.github/pipeline.yml` \
with `pipeline doctor --run`.
```text
`pytest` fails on 1a2b3c4, without the change.
```\
""")


def test_outages_and_shares():
    assert read(stops.outage("writer", "529 Overloaded", datetime(2027, 1, 1, 13, 45))) == snapshot("""\
[pipeline, outage] The model of the agent `writer` is unavailable, so all work that needs it waits.
It continues by itself when the model is back, and uses up no attempts. To try now, type `/pipeline retry`.
```text
529 Overloaded
```\
""")
    assert read(stops.outage_lasts(Task.FIX, 30, "529 Overloaded")) == snapshot("""\
[maintainer, problem] Stopped the fix, as its model was unavailable 30 times in a row.
Check the vendor's status and the agent's settings. Then type `/pipeline retry`.
```text
529 Overloaded
```\
""")
    assert read(stops.strangers_share(50)) == snapshot("""\
[maintainer, daily_cap] Half of the day's 50 agent runs are used. The rest is for approved work. This continues later.
Type `/pipeline retry` to run it now, or raise `limits.agent-runs-per-day`.\
""")


def test_stopped_work():
    now = datetime(2027, 1, 1)
    assert read(stops.stopped(True, True, None)) == snapshot("""\
[maintainer, problem] Stopped. Nothing is pushed or merged, but checks and reviews continue.
Type `/pipeline retry`, `/pipeline fix <note>` or `/pipeline ship` to continue.\
""")
    assert read(stops.stopped(True, False, 1)) == snapshot("""\
[maintainer, problem] Stopped by `/pipeline stop` on #1. Nothing more is started here, though a run that has begun continues.
Type `/pipeline retry` to continue, or `/pipeline close` to give up the rest.\
""")
    assert read(stops.stopped(False, True, None)) == snapshot("""\
[maintainer, problem] Stopped. The pipeline pushes and merges none of its own work for this issue.
Type `/pipeline retry` to continue.\
""")
    assert read(stops.issue_ineligible(1, Event(EventKind.CLOSED, "e1", "ada", now))) == snapshot("""\
[maintainer, problem] #1 was closed, so no agent works on this pull request any more.
Type `/pipeline retry` to continue all the same, or `/pipeline close` to close it.\
""")
    assert read(stops.issue_ineligible(1, Event(EventKind.UNLABELED, "e1", "ada", now, "approved"))) == snapshot("""\
[maintainer, problem] #1 lost the label `approved`, so no agent works on this pull request any more.
Type `/pipeline retry` to continue all the same, or `/pipeline close` to close it.\
""")
    assert read(stops.issue_gone()) == snapshot("""\
[maintainer, problem] Its issue was deleted or transferred, so no agent works on this pull request any more.
Type `/pipeline retry` to continue all the same, or `/pipeline close` to close it.\
""")
    assert read(stops.issue_ineligible(1, Edit("ada", now))) == snapshot("""\
[maintainer, problem] #1 was edited by someone who is no maintainer, so no agent works on this pull request any more.
Type `/pipeline retry` to continue all the same, or `/pipeline close` to close it.\
""")
    assert read(stops.command_waits_for_hold(1)) == snapshot(
        "Nothing happens here while #1 has the label `hold`. Remove it, and your command is taken up."
    )
    assert read(stops.RESUMED) == snapshot("A maintainer said to continue.")
    assert read(stops.WORK_STOPPED) == snapshot("The work was stopped.")


def test_the_reason_when_the_tries_are_used_up():
    outcome = GaveUp(reason="scope", summary="`pytest` fails.", log="line\n" * 50 + "FAILED")
    assert stops.out_of_tries(outcome, 80) == snapshot("""\
No try passed. `pytest` fails.
…
line
line
line
line
line
line
line
line
FAILED\
""")
