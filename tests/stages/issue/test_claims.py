"""Which open pull request takes an issue from the pipeline, and how people learn of it."""

import pytest

from pipeline.state.references import referred_to
from tests.stages.issue.helpers import edit, fix, look, status, tasks

DEPENDABOT = """\
Bumps [left-pad](https://github.com/other/left-pad) from 1.0.0 to 1.1.0.
<details>
<summary>Release notes</summary>
<blockquote>
<ul>
<li>Fixes <a href="https://redirect.github.com/other/left-pad/issues/1">#1</a></li>
<li>Pad with tabs (#1)</li>
</ul>
</blockquote>
</details>
"""


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("Fixes #1, and see ACME/demo#2. Closes GH-3", [1, 2, 3]),
        ("Fixes https://github.com/acme/demo/issues/1#issuecomment-9", [1]),
        ("[The report](https://github.com/acme/demo/issues/1)", [1]),
        ("- [x] **#1**\n\n| a |\n|-|\n| #2 |", [1, 2]),
        ("<details>#2</details>\n\n> #3\n\nFixes #1", [1]),
        (f"{DEPENDABOT}\nFixes #2", [2]),
        ("other/repo#1, notacme/demo#1, &#1; #1a and https://github.com/other/repo/issues/1", []),
        ("[#1](https://github.com/other/repo/pull/1)", []),
        ("[#&#8203;1](https://redirect.github.com/other/repo/issues/1)", []),
        ("`#1`\n\n```\n#1\n```\n\n    #1", []),
        ("<!-- Such as: Fixes #1 -->", []),
        ("> Fixes #1", []),
        ("<div>\n<![what #2]>\n</div>\n\n#1", [1]),
        pytest.param(f"<div>&#{'9' * 5000};</div>\n\n#1", [1], id="an endless character"),
    ],
)
def test_what_a_text_refers_to(text, numbers):
    assert referred_to(text, "acme/demo") == numbers


@pytest.mark.parametrize(
    ("pull", "claims"),
    [
        ({"body": "See #1."}, True),
        ({"title": "Mend the answer (#1)"}, True),
        ({"body": "Fixes #12"}, False),
        ({"body": "Fixes #1", "by": "outsider"}, False),
        ({"body": DEPENDABOT}, False),
        ({"body": "Changes in left-pad:\n\n- Pad with tabs (#1)", "by": "bot"}, False),
        ({"body": "Fixes: https://github.com/acme/demo/issues/1", "by": "bot"}, True),
    ],
)
def test_only_a_real_reference_claims_the_issue(world, pull, claims):
    number = world.issue()
    world.pull(**pull)
    world.run(number, sender="wake")
    assert look(world, number)[1].why == ("#2 is open and names this issue." if claims else "Queued for the fix.")
    assert bool(world.card(number)) is claims


@pytest.mark.slow
def test_a_dependency_bump_that_quotes_another_projects_number_stops_nothing(world):
    number = world.issue()
    world.pull(message="Bump left-pad", body=DEPENDABOT)
    assert "Fixes #1" in world.get(fix(world, number).pull_request)["body"]


@pytest.mark.slow
def test_the_issue_says_once_that_it_is_claimed_and_no_agent_is_paid_until_that_ends(world):
    number = world.issue(triage=None)
    rival = world.pull(body="Fixes #1")
    world.run(number), world.run(number)
    assert (len(world.comments(number)), world.writes(), tasks(world)) == (1, 1, [])
    assert "#2 is open and names this issue" in world.card(number)
    assert "close it or remove the reference" in world.card(number)
    assert status(world, number).why == "#2 is open and names this issue."

    edit(world, rival, body="Something else.")
    assert world.run(number).pull_request == 3
    assert world.card(number) == "Opened #3 with a fix."


def test_an_issue_that_nobody_approved_gets_no_word_about_a_pull_request(world):
    number = world.issue(labels=())
    world.pull(body="Fixes #1")
    world.run(number)
    assert world.writes() == 0
