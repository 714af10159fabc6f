from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.protocol.commands import commands_in
from pipeline.protocol.snapshot import Comment
from pipeline.protocol.text import marker

NOW = datetime(2027, 1, 1, tzinfo=UTC)
SHA = "a" * 40


def typed(body, **fields):
    return commands_in(Comment(1, "c1", "maintainer", NOW, body, **fields))


@pytest.mark.parametrize(
    "body",
    [
        "/pipeline ship deploy",
        "/Pipeline SHIP Deploy",
        "  /pipeline   ship\tdeploy  ",
        "/pipeline\u00a0ship\u3000deploy\u2003",
        "\u00a0/pipeline ship deploy",
        "\ufeff/pipeline ship deploy",
        "Thanks!\r\n/pipeline ship deploy\r\n",
        "Thanks!\r/pipeline ship deploy",
        "Спасибо!\n\n/pipeline ship deploy\n\n谢谢",
        "> an earlier comment\n\n/pipeline ship deploy",
        "```\nlog\n```\n/pipeline ship deploy",
        "<!-- a note -->\n/pipeline ship deploy",
        "<details>\n\nlog\n\n</details>\n\n/pipeline ship deploy",
        "<details><summary>log</summary>\ntext\n</details>\n\n/pipeline ship deploy",
        "I ran `make` and it is <b>fine</b>.\n/pipeline ship deploy",
        "/pipeline ship deploy\n---",
        "/pipeline ship `deploy`",
        "/pipeline ship deploy,",
    ],
)
def test_a_command_is_read_as_people_really_type_it(body):
    assert [(command.name, command.words) for command in typed(body)] == [("ship", ["deploy"])]


@pytest.mark.parametrize(
    "body",
    [
        "Please /pipeline ship",
        "`/pipeline ship`",
        "> /pipeline ship",
        "> quoted\n/pipeline ship",
        "```\n/pipeline ship\n```",
        "~~~\n/pipeline ship",
        "````\n```\n/pipeline ship\n```\n````",
        "    /pipeline ship",
        "- item\n  ```\n  /pipeline ship\n  ```",
        "- /pipeline ship",
        "# /pipeline ship",
        "<!--\n/pipeline ship\n-->",
        "<!--\n\n/pipeline ship",
        "text <!--\n/pipeline ship\n--> text",
        "<div><!--\n\n/pipeline ship",
        "a `code\n/pipeline ship\nspan` here",
        '[link](http://example.com "\n/pipeline ship\n")',
        '[ref]: http://example.com "\n/pipeline ship\n"',
        "![\n/pipeline ship\n](x.png)",
        "<details>\n\n/pipeline ship\n\n</details>",
        "<blockquote>\n\n/pipeline ship\n\n</blockquote>",
        "<pre>\n/pipeline ship\n</pre>",
        "/pipelines ship",
    ],
)
def test_quoted_fenced_or_invisible_text_is_no_command(body):
    assert typed(body) == []


def test_an_edited_comment_holds_no_command():
    assert typed("/pipeline ship", edited_at=NOW) == []


def test_a_note_runs_as_far_as_the_next_command():
    first, second = typed("/pipeline notes Faster.\r\n\r\n- and smaller\r\n/pipeline ship release")
    assert (first.note, second.words) == ("Faster.\n\n- and smaller", ["release"])
    assert first.ref != second.ref


def test_the_marker_forms_take_the_whole_comment_as_their_note():
    [fix] = typed(f"Keep the API.\npp:fix-decision {SHA.upper()}")
    [review] = typed("pp:review-again\nMind the locks.")
    assert (fix.name, fix.sha, fix.note) == ("fix", SHA, "Keep the API.")
    assert (review.name, review.note) == ("review", "Mind the locks.")


@pytest.mark.parametrize(
    ("body", "counts"),
    [
        ("Plan.\n<!-- pp:triage -->", True),
        ("Plan.\r\n\r\n<!-- pp:triage -->  \r\n", True),
        ("\ufeff<!-- pp:triage -->\nPlan.", True),
        ("Plan. <!-- pp:triage -->", False),
        ("> <!-- pp:triage -->", False),
        ("```\n<!-- pp:triage -->\n```", False),
        ("    <!-- pp:triage -->", False),
        ("<!-- pp:triage-route-done -->", False),
    ],
)
def test_a_marker_is_a_whole_line_of_the_authors_own(body, counts):
    assert bool(marker(body, "triage")) is counts


PIECES = ["/pipeline ship", "<!-- pp:triage -->", "\n", "\r\n", "\n\n", "```", "~~~", "`", "> ", "- ", "    ", "<!--"]
PIECES += ["-->", "<details>", "</details>", "[", "](", ")", "\x00", "\x0b", "\x85", "\u2028", "\ufeff", "pp:", "я"]
markdown = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=14).map("".join)


@given(markdown)
def test_no_text_breaks_the_parsers_and_none_counts_once_quoted(body):
    assert all(command.comment.body == body for command in typed(body))
    quoted = "> " + body.replace("\r\n", "\n").replace("\r", "\n").replace("\n", "\n> ")
    assert typed(quoted) == []
    assert not marker(quoted, "triage")
