"""Running `init` again after a bot, a formatter or a person has changed its files."""

import re
from pathlib import Path

import pytest

from pipeline.tools.onboarding.render import PINS
from pipeline.tools.onboarding.stamp import is_edited
from tests.onboarding.project import ACTION, PIPELINE, SHA, WORK, install

NAME = "acme/patch-pipeline"
BOTS, NEWEST = "b" * 40, "f" * 40
CHECKOUT = PINS["checkout"].partition("@")[2]
CI = {".github/workflows/ci.yml": "name: CI\non: push"}


def bumped(text, comment=" # v1.3.0"):
    return re.sub(rf"(uses: \S+@){SHA}.*", rf"\g<1>{BOTS}{comment}", text)


def formatted(text):
    """Has other indentation, quotes and brackets, and a `---`."""
    text = re.sub(r"(?m)^( +types:) \[completed\]", r"\1\n    - 'completed'", text)
    text = re.sub("(?m)^ ", "   ", text)
    return "---\n" + text.replace(" # ", "  # ").replace("{description", "{ description").replace("\njobs", "\n\njobs")


def after(project, change, path=PIPELINE):
    text = change(project.read(path))
    assert text != project.read(path)
    project.write({path: text})
    return text


@pytest.fixture
def pinned(project, monkeypatch):
    """A project that `init` of v1.2.0 has set up."""
    record = {"url": f"https://github.com/{NAME}", "vcs_info": {"commit_id": SHA, "requested_revision": "v1.2.0"}}
    install(project, monkeypatch, record)
    project.init(action=None)
    return project


@pytest.mark.parametrize(
    "change",
    [
        bumped,
        formatted,
        pytest.param(lambda text: bumped(text, ""), id="a pin with no comment"),
        pytest.param(lambda text: bumped(text, " # tag=v1.3.0"), id="Renovate's older comment"),
        pytest.param(lambda text: re.sub(r"uses: (\S+)", r'uses: "\1"', bumped(text)), id="a quoted pin"),
        pytest.param(lambda text: "\ufeff" + bumped(text).replace("\n", " \r\n"), id="Windows"),
    ],
)
def test_what_a_bot_or_a_formatter_changed_is_upgraded(pinned, change):
    after(pinned, change)
    pinned.write(CI)
    assert "You have edited" not in pinned.init(action=f"{NAME}@{NEWEST} # v2.0.0")
    assert "CI" in pinned.load(PIPELINE)["on"]["workflow_run"]["workflows"]
    assert f"@{NEWEST} # v2.0.0\n" in pinned.read(PIPELINE)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\njobs:", "\n# Mine\njobs:"),
        ("  status:", "  status: # Mine"),
        ("# v1.2.0", "# v1.2.0 Mine"),
        ("# v1.2.0", "# Mine"),
        ("lost events.", "lost events. Mine"),
        ("\njobs:", "\nenv: {Mine: 1}\njobs:"),
        ("\njobs:", "\nMine: [\njobs:"),
        (f"yml@{SHA}", "yml@Mine"),
        (f"uses: {NAME}", "uses: Mine/patch-pipeline"),
    ],
)
def test_what_a_person_wrote_is_kept(pinned, old, new):
    after(pinned, lambda text: text.replace(old, new, 1))
    pinned.write(CI)
    assert "You have edited" in pinned.init(action=f"{NAME}@{NEWEST} # v2.0.0")
    assert "Mine" in pinned.read(PIPELINE)


def test_a_comment_on_a_folded_value_is_an_edit(project):
    project.init("--expanded")
    (text, *_) = (text for text in project.files().values() if " >-\n" in text)
    assert not is_edited(text) and is_edited(text.replace(" >-\n", " >- # Mine\n", 1))


def test_a_formatters_layout_stays_while_only_the_pin_moves(pinned):
    text = after(pinned, formatted)
    assert "Nothing to change" in pinned.init(action=None)
    pinned.init(action=f"{NAME}@{NEWEST} # v2.0.0")
    assert pinned.read(PIPELINE) == text.replace("  # v1.2.0", " # v2.0.0").replace(SHA, NEWEST)


def test_the_pin_of_an_edited_file_moves_from_where_the_bot_left_it(pinned):
    after(pinned, lambda text: bumped(text, " # v1.3.0 as agreed"))
    pinned.init(action=f"{NAME}@{NEWEST} # v2.0.0")
    assert f"@{NEWEST} # v2.0.0 as agreed\n" in pinned.read(PIPELINE)


@pytest.mark.parametrize(
    ("comment", "action", "pin", "said"),
    [
        (" # v1.3.0", None, f"{BOTS} # v1.3.0", "The pin stays at v1.3.0, since this program is older."),
        ("", None, BOTS, "The pin stays at bbbbbbb"),
        (" # v1.1.0", None, f"{SHA} # v1.2.0", None),
        (" # v1.3.0", f"{ACTION} # v1.2.0", f"{SHA} # v1.2.0", "The pin goes back from v1.3.0 to v1.2.0"),
        (" # v1.3.0", f"{NAME}@{NEWEST}", NEWEST, "from v1.3.0 to fffffff, which may be older"),
        (" # v1.3.0", f"{NAME}@{NEWEST} # v1.10.0", f"{NEWEST} # v1.10.0", None),
        (" # v1.3.0", f"{NAME}@{BOTS}", f"{BOTS} # v1.3.0", None),
    ],
)
def test_the_pin_never_goes_back_in_silence(pinned, comment, action, pin, said):
    after(pinned, lambda text: bumped(text, comment))
    pinned.write(CI)
    remarks = re.findall("(?m)^The pin .*", pinned.init(action=action))
    assert [said in remark for remark in remarks] == ([True] if said else [])
    assert set(re.findall(rf"uses: {NAME}\S*@(.*)", "".join(pinned.files().values()))) == {pin}


def test_a_pin_that_was_given_before_does_not_go_in_silence(pinned):
    pinned.init(action=f"{NAME}@{BOTS}")
    assert "from bbbbbbb to v1.2.0, which may be older" in pinned.init(action=None)


def test_the_bots_pin_outlasts_new_files(pinned):
    after(pinned, lambda text: bumped(text, ""))
    for options in ("--expanded", "--no-expanded"):
        pinned.init(options, action=None)
        assert set(re.findall(rf"uses: {NAME}\S*@(.*)", "".join(pinned.files().values()))) == {BOTS}


@pytest.mark.parametrize(("version", "is_kept"), [(" # v99.0.0", True), ("", True), (" # v1.0.0", False)])
def test_another_actions_pin_moves_only_forward(project, version, is_kept):
    project.init("--expanded")
    after(project, lambda text: text.replace(CHECKOUT, BOTS + version), WORK)
    assert "You have edited" not in project.init(action=f"{NAME}@{NEWEST}")
    assert f"actions/checkout@{BOTS + version if is_kept else CHECKOUT}\n" in project.read(WORK)


@pytest.mark.parametrize("file", ["pipeline.yml", "pipeline-work.yml"])
def test_the_first_releases_files_are_recognised(project, file):
    written = (Path(__file__).parent / "first_release" / file).read_text("utf-8")
    moved = re.sub("actions/checkout@.*", f"actions/checkout@{BOTS} # v99.0.0", bumped(written))
    assert [is_edited(text) for text in (written, moved, moved + "# Mine\n")] == [False, False, True]

    project.write({f".github/workflows/{file}": moved})
    assert "You have edited" not in project.init("--expanded", action=f"{NAME}@{NEWEST}")
    upgraded = project.read(f".github/workflows/{file}")
    assert NEWEST in upgraded and not is_edited(formatted(upgraded))
