import json
import re
import subprocess
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import UsageError
from pipeline.exchange import commit_message
from pipeline.git import Merged
from pipeline.messages.escape import BREAK
from pipeline.protocol.orders import Order
from pipeline.protocol.reverts import commits_named_in
from pipeline.settings import parse_config
from pipeline.simulator import Rules
from pipeline.tools.onboarding.commit_settings import propose_commit_settings
from tests import tools
from tests.git.remote import git
from tests.work.bench import DONE, FIX, Bench, says
from tests.world import completed, finding, reviewed

SHA = "1" * 40
TRANSITION = f"PP-Fix-Transition: from={SHA} review-comment=3000000001 claim=3000000001 epoch-sha256={'e' * 64}"
ORDER = Order.model_construct(task="rework", commit=SHA, base=SHA, trailers=(TRANSITION,))
LONG = "It was off by one, " * 12 + f"in `src/{'deep/' * 30}app.py`.\n\n- {'🎉 and so on ' * 20}"


def settings(**fix):
    return parse_config(json.dumps({"agents": {"writer": {"cli": "claude"}}, "fix": fix}))


def message(summary, **fix):
    return commit_message.text(ORDER, settings(**fix), "Mend it", summary, Merged(SHA))


def test_git_reads_folded_trailers_as_it_reads_whole_ones(tmp_path):
    whole, folded = (message(LONG, line_width=width, sign_off="Mona <m@example.com>") for width in (None, 80))
    read = [git(tmp_path, "interpret-trailers", "--parse", stdin=each.encode()).decode() for each in (whole, folded)]
    assert read[0] == read[1] and read[0].startswith(TRANSITION) and read[0].endswith("by: Mona <m@example.com>\n")
    assert max(map(len, folded.split("\n"))) <= 80 < len(TRANSITION)
    assert "".join(whole.split()) == "".join(folded.split())


@pytest.mark.parametrize("width", [40, 72])
def test_a_checksum_that_fits_no_line_is_cut_rather_than_fail_the_linter(width):
    folded = message(LONG, line_width=width)
    assert max(map(len, folded.split("\n"))) <= width
    assert "".join(TRANSITION.split()) in "".join(folded.split())


PIECES = ["x" * 19, "x" * 38, " ", "\n", "- ", "Signed-off-by: a", "---", "fix #1", "@all", "🎉", "/pipeline ship"]


@pytest.mark.slow
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_wrapping_keeps_every_word_and_makes_nothing_that_acts(summary):
    body = message(summary, line_width=40).partition("\n\n")[2].partition("PP-Fix")[0]
    assert all(len(line.encode("utf-16-le")) <= 80 for line in body.split("\n"))
    assert not re.search(r"(?m)^(Signed-off-by:|---|/pipeline ship)|\bfix\s+#1|(?<!\w)@all", body)
    assert "".join(body.replace(BREAK, "").split()) == "".join(summary.split())


@pytest.mark.parametrize(
    "typed", ["Mona Cat <m@x.org>", " Mona  Cat<m@x.org>\r\n", "Signed-off-by: Mona Cat <m@x.org>"]
)
def test_a_sign_off_as_people_type_it(typed):
    assert settings(sign_off=typed).fix.sign_off == "Mona Cat <m@x.org>"


@pytest.mark.parametrize("typed", ["Mona", "<m@x.org>", "Mona <m>", "A <a@x.org>\nB <b@x.org>", True])
def test_a_sign_off_needs_one_name_and_one_address(typed):
    with pytest.raises(UsageError, match=r"fix\.sign-off"):
        settings(sign_off=typed)


def test_the_author_is_who_signs_off(tmp_path):
    bench = Bench(tmp_path, fix={"sign-off": "Acme Inc. <bot@acme.example>"})
    change = bench.run("fix", FIX)
    form = "--format=%an <%ae>%n%(trailers:key=Signed-off-by,valueonly)"
    assert (
        git(bench.store.folder, "log", "-1", form, change.commit).decode().split("\n")[:2]
        == ["Acme Inc. <bot@acme.example>"] * 2
    )


@pytest.mark.slow
@pytest.mark.parametrize("task", ["rework", "repair"])
def test_a_title_that_misses_the_pattern_goes_back_to_the_agent(tmp_path, task):
    bench = Bench(tmp_path, fix={"title-pattern": r"^[\w-]+: "})
    second = says(DONE | {"title": "api-client: mend the sum"})
    change = bench.run(task, f"{FIX}; if test $ROUND = 2; then {second}; fi")
    assert bench.message(change).startswith("api-client: mend the sum\n")
    assert "does not match `fix.title-pattern`" in bench.prompts[1]


def test_a_title_that_would_act_as_a_trailer_is_still_defused():
    assert BREAK in commit_message.subject("Co-authored-by: A <a@example.com>")


def commitlint(messages, folder, rules=None):
    """The names of the rules that each message breaks."""
    folder.mkdir()
    config = {"extends": [str(tools.package("@commitlint/config-conventional") / "lib/index.js")], "rules": rules or {}}
    (folder / ".commitlintrc.json").write_text(json.dumps(config))
    git(folder, "init", "-q", "--template=")
    for each in ["chore: start", *messages]:
        who = ("-c", "user.name=A", "-c", "user.email=a@example.com")
        git(folder, *who, "commit", "-q", "--allow-empty", "--cleanup=verbatim", "-F-", stdin=each.encode())
    options = ["--from", f"HEAD~{len(messages)}", "--verbose", "--no-color"]
    command = tools.loopback_only([tools.need("commitlint"), *options])
    printed = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
    reports = printed.stdout.split("⧗")[1:]
    assert len(reports) == len(messages), printed
    return [re.findall(r"(?m)^✖ .*\[([\w-]+)\]$", report) for report in reversed(reports)]


@pytest.mark.slow
def test_the_real_commitlint_passes_every_kind_of_commit_under_the_settings_that_init_proposes(make_world, tmp_path):
    (tmp_path / "commitlint.config.js").write_text("export default {extends: ['@commitlint/config-conventional']};")
    proposed = propose_commit_settings(tmp_path, None)
    fix = {"title-pattern": proposed.title_pattern, "line-width": proposed.line_width, "sign-off": "A <a@example.com>"}
    check = {"name": "unit", "run": "test ! -e unit.txt || test -e cure.txt"}
    world = make_world(settings={"fix": fix, "checks": [check], "merge": {"up-to-date": True}})
    world.script(
        fix=[completed({"app.txt": "42\n"}, "fix: give the right answer", LONG)],
        review=[reviewed(finding()), reviewed()],
        rework=[completed({"unit.txt": "m\n"}, title, LONG) for title in ("fix: Name it.", "fix(app): name the unit")],
        repair=[
            completed({"cure.txt": "1\n"}, "test: mend the check", LONG),
            completed({"app.txt": "44\n"}, "chore: settle the conflict", LONG),
        ],
    )
    _, number = world.offered()
    world.sim.commit("main", {"app.txt": "43\n"})
    world.sim.set_rules(Rules(reviews=1))
    world.say(number, "/pipeline ship")
    world.run(number)
    world.sim.commit("main", {"other.txt": "1\n"})
    world.run(number)
    ours = [each["commit"]["message"] for each in world.sim.rest("maintainer", "GET", f"pulls/{number}/commits")]
    assert [each.split()[0] for each in ours] == ["fix:", "fix(app):", "test:", "chore:", "Merge"]
    broken = commitlint(
        [*ours, message(LONG)], tmp_path / "linted", {"trailer-exists": [2, "always", "Signed-off-by:"]}
    )
    assert broken[:5] == [[]] * 5
    assert {"type-empty", "body-max-line-length", "trailer-exists"} <= set(broken[5]), "without the settings"


@pytest.mark.parametrize("width", [None, 45])
def test_only_our_own_sentence_names_a_reverted_commit(width):
    order = ORDER.model_copy(update={"patch": SimpleNamespace(task="revert", merge=SHA)})
    summary = f"This reverts commit {'2' * 40}."
    text = commit_message.text(order, settings(line_width=width), "Undo it", summary, Merged(SHA))
    assert commits_named_in(text) == (SHA,)


@pytest.mark.slow
def test_no_commit_title_or_description_carries_an_agents_directives(world):
    said = "Done.\n\nBREAKING CHANGE: all\nRelease-As: 9.0.0\n/approve\n[skip release] #major"
    fix, rework = (completed({name: "42\n"}, "Mend it [skip release] #major", said) for name in ("app.txt", "b.txt"))
    world.script(fix=[fix], rework=[rework], review=[reviewed(finding()), reviewed()])
    _, number = world.offered()
    pull, commits = world.get(number), world.sim.rest("maintainer", "GET", f"pulls/{number}/commits")
    published = "\n".join([pull["title"], pull["body"], *(each["commit"]["message"] for each in commits)])
    assert published.replace(BREAK, "").count(said) == 4
    assert not re.search(r"BREAKING|Release-As|/approve|skip release|#major", published)
