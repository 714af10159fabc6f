"""Publish meets results that a faulty or subverted work job could leave."""

import json
import os

import pytest

from pipeline.errors import Outage
from pipeline.exchange import files as exchange
from pipeline.exchange.accept import accept_result
from pipeline.git import Objects
from pipeline.protocol.orders import Order
from tests.work.bench import FIX, Bench


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("honest"), checks=[{"name": "unit", "run": "true"}])
    bench.change = bench.run("fix", FIX)
    bench.files = {name: (bench.folder / name).read_bytes() for name in (exchange.RESULT, exchange.BUNDLE)}
    return bench


class Forgery:
    def __init__(self, bench, folder):
        self.bench, self.folder, self.order = bench, folder, bench.order
        self.result, self.bundle = folder / exchange.RESULT, folder / exchange.BUNDLE
        self.objects = Objects(folder / "git", borrow=bench.store)
        self.result.parent.mkdir()
        for name, content in bench.files.items():
            (folder / name).write_bytes(content)

    def edit(self, **fields):
        self.result.write_text(json.dumps(json.loads(self.result.read_text()) | fields))

    def outcome(self, **fields):
        self.edit(outcome=json.loads(self.result.read_text())["outcome"] | fields)

    def answer(self, task, **outcome):
        self.ordered(task=task)
        self.edit(outcome=outcome)

    def ordered(self, **fields):
        self.order = Order.model_validate({**dict(self.order), **fields})

    def commit(self, *, parents=None, tree=None, before="", after="", **author):
        good = self.objects.read_commit(self.bench.change.commit)
        parents = [self.bench.base] if parents is None else parents
        commit = self.objects.commit(tree or good.tree, parents, before + good.message.decode() + after, **author)
        self.bundle.write_bytes(self.objects.bundle(commit, [self.bench.base]))
        self.outcome(commit=commit)

    def tree(self, name, mode="100644"):
        blob = self.objects.entries(self.bench.base)[0].id
        rows = self.objects.git("ls-tree", self.bench.base).decode().splitlines()
        rows = [row for row in rows if not row.endswith(f"\t{name}")]
        rows.append(f"160000 commit {'1' * 40}\t{name}" if mode == "160000" else f"{mode} blob {blob}\t{name}")
        return self.objects.git("mktree", stdin="\n".join(rows).encode()).decode().strip()

    def link(self, path):
        path.rename(self.folder / "elsewhere")
        path.symlink_to(self.folder / "elsewhere")

    def accept(self):
        store = self.bench.store
        return accept_result(self.folder, self.order, self.bench.sha256, store).outcome


FAULTS = {
    "names another author": lambda forgery: forgery.commit(author="A Maintainer <m@example.com>"),
    "does not match `fix.title-pattern`": lambda forgery: forgery.ordered(
        settings=json.dumps(json.loads(forgery.order.settings) | {"fix": {"title-pattern": "^fix: "}})
    ),
    "left no result.json": lambda f: f.result.unlink(),
    "left no commit.bundle": lambda f: f.bundle.unlink(),
    "limit of 4 MiB": lambda f: os.truncate(f.result, exchange.MAX_RESULT_BYTES + 1),
    "limit of 100 MiB": lambda f: os.truncate(f.bundle, exchange.MAX_BUNDLE_BYTES + 1),
    "result.json is no plain file": lambda f: f.link(f.result),
    "commit.bundle is no plain file": lambda f: (f.bundle.unlink(), os.mkfifo(f.bundle)),
    "no plain file": lambda f: f.link(f.result.parent),
    "malformed (json_invalid)": lambda f: f.result.write_bytes(b"[" * 100_000),
    "malformed (greater_than_equal)": lambda f: f.edit(cost=-1),
    "another order": lambda f: f.edit(order="0" * 64),
    "no outcome of the task `review`": lambda f: f.ordered(task="review"),
    "configured commands": lambda f: f.answer("checks", kind="ran", outcomes=[]),
    "has no line": lambda f: f.answer("review", kind="reviewed", findings=[], on_changed_lines=[0], diff_id=""),
    "does not have": lambda f: f.answer("triage", kind="triaged", category="", route="manual", plan="", recommend=1),
    "plans-dir": lambda f: f.answer("triage", kind="triaged", category="", route="manual", plan="", plan_file="a.md"),
    "fix.verify": lambda f: f.outcome(evidence={"verified": ["a proof"]}),
    "not a bundle": lambda f: f.outcome(commit=f.bench.base),
    "index-pack failed": lambda f: f.bundle.write_bytes(f.bundle.read_bytes()[:-30]),
    "hasDotgit": lambda f: f.commit(tree=f.tree(".GIT")),
    "not one commit": lambda f: f.commit(parents=[f.bench.change.commit]),
    "on the ordered parent": lambda f: f.commit(parents=[]),
    "other trailers": lambda f: f.commit(after="PP-Fix-Transition: forged\n"),
    "another message": lambda f: f.commit(before="Closes #1 "),
    "changes nothing": lambda f: f.commit(tree=f.objects.read_commit(f.bench.base).tree),
    "submodule": lambda f: f.commit(tree=f.tree("lib", "160000")),
}


@pytest.mark.parametrize("said", FAULTS)
def test_a_faulty_result_fails(honest, tmp_path, said):
    forgery = Forgery(honest, tmp_path)
    FAULTS[said](forgery)
    assert said in forgery.accept().why


def test_a_commit_that_keeps_the_terms_is_accepted_whoever_made_it(honest, tmp_path):
    forgery = Forgery(honest, tmp_path)
    forgery.commit(tree=forgery.tree("new"))
    assert honest.changed(forgery.accept()) == {"new": "100644"}


def test_scope_is_checked_again(honest, tmp_path):
    forgery = Forgery(honest, tmp_path)
    forgery.ordered(task="plan", plan_file="p.md")
    assert "changes `app.txt`" in forgery.accept().summary
    forgery.ordered(task="fix")
    forgery.commit(tree=forgery.tree(".github"))
    assert "`.github/ci.yml`" in forgery.accept().summary


def test_an_update_must_be_gits_own_merge(tmp_path):
    bench = Bench(tmp_path)
    head, base = bench.pull({"a": "1"}), bench.remote.commit({"b": "1"}, bench.base)
    bench.change = bench.run("update", commit=head, base=base)
    bench.files = {exchange.RESULT: (bench.folder / exchange.RESULT).read_bytes()}
    forgery = Forgery(bench, tmp_path)
    forgery.commit(parents=[head, base], tree=forgery.tree("smuggled"))
    assert "not git's own merge" in forgery.accept().why


def test_an_order_is_read_only_under_its_hash(honest, tmp_path):
    sha256 = exchange.write_order(tmp_path, honest.order)
    assert exchange.read_order(tmp_path, sha256) == exchange.read_order(tmp_path, None) == (honest.order, sha256)
    with pytest.raises(Outage, match="not the one"):
        exchange.read_order(tmp_path, "0" * 64)
