import ast
import re
from datetime import UTC, datetime

import pytest
from hypothesis import given

from pipeline.protocol.commands import commands_in, is_aside
from pipeline.protocol.plain_words import near_miss_in, reads_as_request
from pipeline.protocol.snapshot import Comment
from tests.promises.past import as_plain_text
from tests.protocol.test_commands import markdown
from tests.tools import ROOT

NOW = datetime(2027, 1, 1, tzinfo=UTC)
ESSAY = "I read all of it twice, ran the tests on two machines, and compared the output with that of last week."


def comment(body, **fields):
    return Comment(1, "c1", "maintainer", NOW, body, **fields)


def meant(body, **fields):
    miss = near_miss_in(comment(body, **fields))
    return miss and " ".join([miss.name, *miss.arguments, *["TEXT"] * miss.has_text])


@pytest.mark.parametrize(
    ("body", "command"),
    [
        ("LGTM /pipeline ship", "ship"),
        ("lgtm, /Pipeline SHIP Deploy!\r\n", "ship deploy"),
        ("Thanks @ada! /pipeline ship 👍", "ship"),
        ("Please /pipeline ship 1234567 delete-branch", "ship 1234567 delete-branch"),
        ("/ship", "ship"),
        ("/ship it", "ship"),
        ("LGTM /ship", "ship"),
        ("@pipeline ship", "ship"),
        ("@Pipeline, ship please", "ship"),
        ("/pipeline-ship", "ship"),
        ("/pipeline: skip-release", "skip-release"),
        ("`/pipeline ship`", "ship"),
        ("`/pipeline ship` please", "ship"),
        ("**/pipeline ship deploy**", "ship deploy"),
        ("**`/pipeline ship`**", "ship"),
        ("_/pipeline retry_", "retry"),
        ("- /pipeline ship", "ship"),
        ("    /pipeline ship", "ship"),
        ("```\r\n/pipeline ship\r\n```", "ship"),
        ("> Ready to ship.\n\n/ship", "ship"),
        (f"{ESSAY}\r\n\r\n`/pipeline ship`", "ship"),
        (f"/ship\n\n{ESSAY}", "ship"),
        ("/fix 2", "fix 2"),
        ("@pipeline fix use metres, @everyone", "fix TEXT"),
        ("@pipeline ask why 41?", "ask TEXT"),
    ],
)
def test_a_near_miss(body, command):
    assert meant(body) == command
    assert not commands_in(comment(body))


@pytest.mark.parametrize(
    "body",
    [
        "/pipeline ship",
        "/pipeline review\n\nThen `/pipeline ship`",
        "> /pipeline ship",
        "> Type `/pipeline ship` to merge.\n\nWill do.",
        "> quoted\n/pipeline ship",
        "@ada `/pipeline ship`",
        "@ada you can type `/pipeline ship`",
        "You merge it with /pipeline ship.",
        "When you are happy, say:\n\n`/pipeline ship`",
        "When you are happy:\n```\n/pipeline ship\n```",
        "`/pipeline ship` merges it.",
        "`/pipeline fix` hands it to the agent.",
        "Hm, /pipeline ship seems broken",
        "Shall we /pipeline ship?",
        "Do not /pipeline ship",
        f"{ESSAY} Afterwards /pipeline ship",
        "We have two.\n`/pipeline ship`\nThe other is slower.",
        "<!-- /pipeline ship -->",
        "/lgtm",
        "/retest",
        "/shipit",
        "@dependabot close",
        "@coderabbitai /review",
        "See docs/review and https://example.com/ship",
        "/fix/12",
        "/help.md",
        "The pipeline ships",
    ],
)
def test_no_near_miss(body):
    assert meant(body) is None


def test_only_the_first_line_of_a_mail_can_miss_and_no_edited_comment():
    assert meant(f"LGTM /pipeline ship\r\n\r\n{ESSAY}", by_email=True) == "ship"
    assert meant("Thanks\n\nOn Monday ada wrote\n/ship", by_email=True) is None
    assert meant("/ship", edited_at=NOW) is None


def test_no_message_of_ours_is_a_command_or_a_near_miss_even_as_plain_text():
    files = sorted((ROOT / "tests" / "messages").glob("test_*.py"))
    calls = (node for file in files for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, ast.Call))
    texts = [getattr(call.args[0], "value", None) for call in calls if ast.unparse(call.func) == "snapshot"]
    texts = [text for text in texts if isinstance(text, str) and "/pipeline" in text]
    texts = [text for text in texts if not re.fullmatch(r"/pipeline [\w ]+", text)]  # These go into sentences.
    assert len(texts) > 50
    forms = {form for text in texts for part in (text, *text.split("\n")) for form in (part, as_plain_text(part))}
    assert [form for form in forms if meant(form) or commands_in(comment(form))] == []


@pytest.mark.slow
@given(markdown)
def test_no_text_breaks_the_guesses_and_none_counts_once_quoted(body):
    meant(body), reads_as_request(comment(body))
    quoted = comment("> " + f"/ship please\n{body}".replace("\r\n", "\n").replace("\r", "\n").replace("\n", "\n> "))
    assert not near_miss_in(quoted) and not reads_as_request(quoted)


@pytest.mark.parametrize(
    "body",
    [
        "Please rename it to `count`.",
        "Could you add a test?",
        "RENAME this to count\r\n",
        "Thanks, but use metres.",
        "This should be a constant.",
        "Good.\nAlso add a test.",
        "Why is this 42?",
        "@pipeline can you add a test",
        "Merge it",
    ],
)
def test_a_request(body):
    assert reads_as_request(comment(body))


@pytest.mark.parametrize(
    "body",
    [
        "thanks",
        "Thanks for the fix!",
        "LGTM 👍",
        "Fix looks good.",
        "This should work.",
        "I will look tomorrow.",
        "@ada could you have a look?",
        "Hi @ada, please look",
        "/assign please",
        "> Please rename it.\n\nDone.",
        "Please use metres.\n/pipeline fix",
    ],
)
def test_no_request(body):
    assert not reads_as_request(comment(body))


@pytest.mark.parametrize(
    ("body", "by_email", "expected"),
    [
        ("/pipeline help", False, True),
        ("/pipeline ask Why?\r\n\r\n```\r\nlog\r\n```", False, True),
        ("/pipeline help\n\nOn Monday the bot wrote\n/pipeline fix", True, True),
        ("/pipeline help\nUse metres.", False, False),
        ("Use metres.\n/pipeline ask Why?", False, False),
        ("/pipeline ask Why?\n/pipeline fix", False, False),
        ("Why?", False, False),
    ],
)
def test_an_aside_holds_nothing_else(body, by_email, expected):
    assert is_aside(comment(body, by_email=by_email)) is expected
