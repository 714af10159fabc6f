import hashlib
import json
import os
import re
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

from pipeline.agents import run, transcript
from pipeline.exchange import files, placeholders, sizes, terms
from pipeline.github import (
    access,
    checks,
    downloads,
    git_data,
    items,
    recent_merges,
    rest_lookups,
    reverts,
    threads,
    transport,
)
from pipeline.messages import description
from pipeline.protocol import commands, orders, plain_json, proofs, questions
from pipeline.protocol.snapshot import Comment
from pipeline.sandbox import process
from pipeline.settings import plain_yaml
from pipeline.settings.clis import CLIS
from pipeline.stages import linked
from pipeline.stages.issue import background
from pipeline.stages.pull import briefs, merged_commands
from pipeline.state import item
from pipeline.work import analysis, attached, instructions, job, review, reviewers
from tests.git.remote import REPOSITORY, git
from tests.work.bench import FIX, Bench
from tests.world import MOVES

MIB = 1 << 20
LIMITS = {
    "An item's timeline": items.MAX_TIMELINE,
    "The comments of one item": access.MAX_UNCUT_CHARS,
    "Strangers whose access is looked up for one item": access.MAX_STRANGERS_ON_AN_ITEM,
    "Those in one sweep": access.MAX_STRANGERS_IN_A_SWEEP,
    "Either, once half of the hour's REST requests are spent": access.MAX_STRANGERS_WHEN_SCARCE,
    "The pending entries in a card": item.MAX_PENDING_CHARS,
    "Commands in one comment": commands.MAX_COMMANDS,
    "Disputes on a pull request, by an author who is no maintainer": commands.MAX_DISPUTES,
    "Each such dispute's comment": commands.MAX_DISPUTE_CHARS,
    "Inline comments on a pull request": threads.MAX_INLINE_COMMENTS,
    "Strangers' comments that an agent gets for an issue": background.MAX_COMMENTS,
    "Linked issues and pull requests": linked.MAX_ITEMS,
    "Comments that maintainers point at": linked.MAX_POINTED_AT,
    "A contributor's answers": briefs.MAX_ANSWERS,
    "Each text or log in a prompt": attached.MAX_PASSAGE_CHARS,
    "Attachments": downloads.MAX_ATTACHMENTS,
    "Each of them": downloads.MAX_ATTACHMENT_BYTES,
    "All of them": downloads.MAX_TOTAL_BYTES,
    "An image that goes with the prompt": attached.MAX_IMAGE_BYTES,
    "All such images": attached.MAX_SHOWN_BYTES,
    "Each side of such a PNG image": attached.MAX_PNG_PIXELS,
    "Runs and jobs whose logs are fetched": downloads.MAX_LOG_LINKS,
    "Failed jobs of one run": rest_lookups.MAX_LOGGED_JOBS,
    "The time for attachments and logs": downloads.MAX_SECONDS,
    "Checks on one commit": checks.MAX_CHECKS,
    "A workflow's runs, searched for a later one": questions.RECENT_RUNS,
    "Merged pull requests that a sweep finds without their label `shipping`": recent_merges.MAX_RECENT_MERGES,
    "Commits of the default branch that are searched for a revert": reverts.MAX_COMMITS,
    "Reverted pull requests that one sweep looks at": recent_merges.MAX_REVERTS,
    "Merges since the one that `/pipeline deploy` is typed on": merged_commands.MAX_LATER_MERGES,
    "The diff of a review": review.MAX_DIFF_BYTES,
    "The changed files of a review, binary ones included, skipped ones not": review.MAX_FILES_BYTES,
    "Findings of a review": orders.MAX_FINDINGS,
    "A proof's script": proofs.MAX_SCRIPT_CHARS,
    "Proofs in one answer of a reviewer": reviewers.MAX_PROOFS,
    "Files that a verdict names as not shown": review.MAX_UNSEEN,
    "What an agent's change adds": sizes.MAX_GROWTH_BYTES,
    "The files that it adds": sizes.MAX_NEW_FILES,
    "The files that it touches, whole": sizes.MAX_CHANGED_BYTES,
    "An agent's commit, packed": files.MAX_BUNDLE_BYTES,
    "The new objects of that commit, unpacked": sizes.MAX_UNPACKED_BYTES,
    "Files and folders in that commit, or in a pull request's head": sizes.MAX_PATHS,
    "Their paths together": sizes.MAX_PATH_BYTES,
    "Their depth": sizes.MAX_FOLDER_DEPTH,
    "A file in a commit that GitHub signs": git_data.MAX_BLOB_BYTES,
    "Binary files, and others over 1 MiB, in such a commit": git_data.MAX_UPLOADS,
    "A pull request template, without its comments": description.MAX_TEMPLATE_CHARS,
    "The result of a work job": files.MAX_RESULT_BYTES,
    "A failed job's log, as an agent gets it": downloads.MAX_LOG_BYTES,
    "That log's download": transport.MAX_DOWNLOAD_BYTES,
    "Each output stream of an agent or a command": process.MAX_OUTPUT_BYTES,
    "A failed command's output, as an agent gets it": job.MAX_LOG_CHARS,
    "The prompt of an agent's CLI": run.MAX_PROMPT_BYTES,
    "That of Codex": CLIS["codex"].max_prompt_chars,
    "That of Gemini CLI, where an `@` counts as ten": CLIS["gemini"].max_prompt_chars,
    "A transcript": transcript.MAX_TRANSCRIPT_CHARS,
    "One run of an agent in it": transcript.MAX_AGENT_CHARS,
    "One command's output in it": transcript.MAX_COMMAND_CHARS,
    "Either of those in the job's log": transcript.MAX_LOG_CHARS,
    "The nesting of JSON from an agent or from GitHub": plain_json.MAX_DEPTH,
    "A guideline or plan file": instructions.MAX_GUIDELINE_CHARS,
    "Instruction files that are listed": instructions.MAX_LISTED_FILES,
    "Those files together": instructions.MAX_TOTAL_BYTES,
    "The triage's trial edit": analysis.MAX_TRIAL_EDIT_CHARS,
    "Files in which the number is filled in": placeholders.MAX_FILES,
    "An agent's release notes": terms.MAX_TEXT_CHARS,
    "The settings file": plain_yaml.MAX_CHARS,
    "Its nesting": plain_yaml.MAX_DEPTH,
    "Its values, with aliases expanded": plain_yaml.MAX_VALUES,
}


def test_the_manual_states_the_limits_that_the_code_has():
    rows = re.findall(r"(?m)^\| (.+?) \| ([\d,]+) (\w+) \|", (Path(__file__).parents[2] / "docs/limits.md").read_text())
    stated = [int(n.replace(",", "")) * (MIB if unit == "MiB" else 1) for _, n, unit in rows]
    # By position, so that a row may be reworded. The keys only tell which one differs.
    assert dict(zip(LIMITS, stated, strict=True)) == LIMITS


def capped(*arguments, env=None):
    command = [sys.executable, str(Path(__file__).with_name("capped.py")), *map(str, arguments)]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode in (0, 1, 2) and "Traceback" not in done.stderr, done.stderr[-2000:]
    return done


def capped_run(world, *number):
    with world.witness.writing(world.sim, None):
        return capped("run", *number, "--no-wait", env=world.environ())


# Settings.

ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(12))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "said"),
    [
        pytest.param("#" * 100_001, "limit of 100,000 characters", id="size"),
        pytest.param("agents: " + "[" * 90_000, "nested more than 20 deep", id="nesting"),
        pytest.param(ALIASES, "more than 10,000 values", id="aliases"),
        pytest.param("agents: &a [*a]", "nested more than 20 deep", id="an alias of itself"),
    ],
)
def test_settings(make_world, text, said):
    world = make_world(files={".github/pipeline.yml": text})
    world.judged = False  # The judge reads the settings too, and has no limits.
    done = capped_run(world, world.issue())
    assert done.returncode == 2 and said in done.stdout and ".github/pipeline.yml" in done.stdout
    assert world.writes() == 0


# Threads.


def flood(world, number, count, body):
    for n in range(count):
        world.sim.hub.add_entry(world.sim.hub.thread(number), "IssueComment", "outsider", f"{body}{n}")


@pytest.mark.slow
def test_a_timeline(world):
    issue = world.issue()
    flood(world, issue, items.MAX_TIMELINE, "+")
    assert re.match(r"RESULT: needs-human \(#1 has more than the limit of 10,?000", capped_run(world, issue).stdout)
    world.judged = False
    assert world.writes() == 0


def comment(body, id=1):
    return Comment(id, f"c{id}", "outsider", None, body)


def test_commands_past_the_limit_are_not_read():
    assert len(commands.commands_in(comment("pp:review-again\n" * 100))) == commands.MAX_COMMANDS


def test_an_authors_disputes_are_read_within_limits():
    late = comment("x" * commands.MAX_DISPUTE_CHARS + "\n\n/pipeline dispute Late.")
    twice = [comment(f"No.\n\n/pipeline ship\n/Pipeline  dispute {n}\n/pipeline dispute again", n) for n in range(30)]
    assert [found.note for found in commands.disputes_in([late, *twice])] == [str(n) for n in range(20)]


def test_an_authors_flood_is_read_only_in_part(world):
    pull = world.pull(by="outsider")
    flood(world, pull, 30, "/pipeline dispute ")
    engine = world.engine()
    disputes = engine.observer.look(pull, engine.worker()).commands.named("dispute")
    assert len(disputes) == commands.MAX_DISPUTES


# Diffs, logs and output.


@pytest.mark.slow
@pytest.mark.parametrize(
    ("unit", "count", "said"),
    [
        ("x" * 1023 + "\n", 3 * 1024, "The diff is over 3 MiB"),
        ("\n", 2 * MIB, "The diff is over 3 MiB"),
        ("\0", 50 * MIB + 1, "The changed files are over 50 MiB"),
    ],
    ids=["text", "empty lines", "binary"],
)
def test_a_diff(world, unit, count, said):
    done = capped_run(world, world.pull({"large": unit * count}))
    assert done.stdout.startswith("RESULT: needs-human") and said in done.stdout and "/pipeline pass" in done.stdout
    assert world.calls() == []


@pytest.mark.slow
def test_endless_output_and_logs_are_cut_to_their_ends(make_world):
    check = {
        "name": "unit",
        "run": "grep -q 41 app.txt || test -f repair.txt || { head -c 50M <(yes); echo END; false; }",
    }
    world = make_world(settings={"checks": [check]})
    world.script(fix=[{**MOVES["fix"][0], "shell": "head -c 1100M /dev/zero; echo"}])
    assert "Ready to ship" in capped_run(world, world.issue()).stdout
    prompt = world.calls("repair")[0]["prompt"]
    assert "\nEND\n" in prompt and 1000 < prompt.count("y\n") < job.MAX_LOG_CHARS

    world.say(2, "/pipeline ship deploy")
    world.run(2)
    world.sim.finish_run(world.dispatched()[0]["id"], "failure", log="noise\n" * MIB + "The disk is full.")
    assert "The deploy failed" in capped_run(world, 2).stdout
    prompt = world.calls("diagnose")[0]["prompt"]
    assert "The disk is full." in prompt and 0 < prompt.count("noise\n") * 6 <= rest_lookups.MAX_LOG_BYTES


# Results and bundles.


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    bench.work("fix", FIX)
    return bench


def refusal(bench):
    store = bench.store
    return json.loads(capped("accept", bench.folder, store.folder, store.server, REPOSITORY).stdout)["why"]


def forge(bench, **outcome):
    result = json.loads((bench.folder / files.RESULT).read_text())
    result["outcome"] |= outcome
    (bench.folder / files.RESULT).write_text(json.dumps(result))
    return result["outcome"]["commit"]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "said"), [(files.RESULT, "4 MiB"), (files.BUNDLE, "100 MiB")])
def test_a_file_from_the_work_job(bench, name, said):
    os.truncate(bench.folder / name, 2 << 30)
    assert refusal(bench).endswith(f"{name} is over the limit of {said}.")


def test_a_text_from_the_work_job_that_no_record_could_hold(bench):
    forge(bench, title="x" * 70_000)
    assert bench.accept().why.endswith("its title is too long.")


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def packed(kind, content, base=b"", size=None):
    size = len(content) if size is None else size
    return number(size >> 4 << 7 | kind << 4 | size & 15) + base + zlib.compress(content)


def copies(count):
    """A blob of zeros, and a delta that repeats it."""
    zeros = bytes(1 << 16)
    delta = number(len(zeros)) + number(len(zeros) * count) + b"\x80" * count
    return [packed(3, zeros), packed(7, delta, hashlib.sha1(b"blob 65536\0" + zeros).digest())]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("objects", "said"),
    [
        pytest.param(lambda: copies(1 << 20), "unpacks to over the limit of 256 MiB", id="a delta of 64 GiB"),
        pytest.param(lambda: [packed(3, bytes(MIB))] * 2000, "unpacks to over the limit of 256 MiB", id="zeros"),
        pytest.param(lambda: [packed(3, bytes(MIB), size=1)], "its bundle is garbled", id="a size that lies"),
    ],
)
def test_a_small_bundle_that_unpacks_hugely(bench, objects, said):
    objects = objects()
    pack = b"PACK" + (2).to_bytes(4) + len(objects).to_bytes(4) + b"".join(objects)
    header = f"# v2 git bundle\n{forge(bench)} refs/heads/change\n\n".encode()
    (bench.folder / files.BUNDLE).write_bytes(header + pack + hashlib.sha1(pack).digest())
    assert said in refusal(bench)


def test_a_pack_just_within_the_limit_passes():
    start = b"\n\nPACK" + (2).to_bytes(4) + (2).to_bytes(4)
    assert sizes.unpacks_within_limit(start + b"".join(copies(4094)))
    assert not sizes.unpacks_within_limit(start + b"".join(copies(4095)))


def folded_commit(bench, width, depth, name="f"):
    """A few objects that stand for `width ** depth` files."""

    def write(*arguments, stdin=""):
        return git(bench.remote.folder, *arguments, stdin=stdin.encode()).decode().strip()

    entry = f"100644 blob {write('hash-object', '-w', '--stdin')}"
    for _ in range(depth):
        entry = "040000 tree " + write("mktree", stdin="".join(f"{entry}\t{name}{n}\n" for n in range(width)))
    identity = ("-c", "user.name=A", "-c", "user.email=a@example.com")
    commit = write(*identity, "commit-tree", "-p", bench.base, entry.split()[2], stdin="Add files")
    write("update-ref", "refs/pull/7/head", commit)
    return commit


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(10, 10), (1, 102), (10, 5, "x" * 250)], ids=["paths", "depth", "names"])
def test_a_small_bundle_of_countless_files(bench, shape):
    commit, source = folded_commit(bench, *shape), bench.remote.store("forger")
    source.fetch(commit)
    forge(bench, commit=commit)
    (bench.folder / files.BUNDLE).write_bytes(source.bundle(commit, [bench.base]))
    assert "than the limits allow (500,000 files and folders)" in refusal(bench)


def test_a_pull_request_of_countless_files_is_not_checked_out(tmp_path):
    bench = Bench(tmp_path)
    failed = bench.run("review", answer=[], commit=folded_commit(bench, 75, 3, "x" * 99), pull_ref="refs/pull/7/head")
    assert failed.cause == "unfit" and "than the limits allow" in failed.why
