"""What the clone holds beside the commit's own files: tags, the base's ref and submodules."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from pipeline.errors import Outage
from pipeline.git import GitFailed, Store
from pipeline.git.submodules import address
from pipeline.simulator import Simulator
from tests.git.remote import TOKEN, Remote, git
from tests.tools import need
from tests.work.bench import FIX, Bench

LINK = "160000"


def modules(**urls):
    return "".join(f'[submodule "{path}"]\n\tpath = {path}\n\turl = {url}\n' for path, url in urls.items())


def with_submodules(root, files=None, **settings):
    """`lib` holds `deep`, each by a relative URL."""
    deep = Remote(root, "other/deep").commit({"deep.txt": "deep\n"})
    lib = Remote(root, "acme/lib")
    pinned = lib.commit({"lib.txt": "lib\n", ".gitmodules": modules(deep="../../other/deep"), "deep": (LINK, deep)})
    own = {".gitmodules": "\ufeff" + modules(lib="../lib.git").replace("\n", "\r\n"), "lib": (LINK, pinned)}
    bench = Bench(root, own | (files or {}), **settings)
    bench.lib, bench.pinned = lib, pinned
    return bench


def check(bench, command, **fields):
    bench.settings["checks"] = [{"name": "it", "run": command}]
    return bench.run("checks", **fields).outcomes[0]


@pytest.mark.slow
def test_tags_and_the_branches_are_in_the_clone_and_not_in_the_job_that_pushes(tmp_path):
    sees = (
        'test "$(git describe)" = "v1.0-2-g$(git rev-parse --short HEAD)"; git rev-parse aside/v0.9;'
        'test "$(git diff --name-only origin/release/1...HEAD)" = b;'
        'test "$(git diff --name-only trunk...HEAD | xargs)" = "a b";'
        'test "$(git rev-parse --abbrev-ref origin/HEAD)" = origin/trunk; git fsck'
    )
    bench = Bench(tmp_path, setup=[sees], fix={"verify": [sees]})
    git(bench.remote.folder, "-c", "user.name=A", "-c", "user.email=a@b", "tag", "-am", "One", "v1.0", bench.base)
    bench.remote.commit({"c": ""}, bench.base, "refs/tags/aside/v0.9")
    base = bench.remote.commit({"a": ""}, bench.base, "refs/heads/release/1")
    where = {"commit": bench.pull({"b": ""}, base), "base": base, "base_branch": "release/1", "default_branch": "trunk"}

    assert bench.changed(bench.run("repair", FIX, **where), where["commit"]) == {"app.txt": "100644"}
    assert check(bench, sees, **where).passed
    assert git(bench.store.folder, "tag") == b""


@pytest.fixture(params=["none", "bubblewrap"])
def sandbox(request):
    if request.param == "bubblewrap":
        need("bwrap")
    return request.param


@pytest.mark.slow
def test_the_order_names_the_branches(make_world):
    sees = "test $(git diff --name-only origin/main...HEAD) = app.txt && git rev-parse origin/HEAD"
    world = make_world(settings={"checks": [{"name": "diff", "run": sees}]})
    assert "Ready to ship" in world.run(world.issue()).detail


@pytest.mark.slow
def test_submodules_are_there_as_git_would_have_put_them(tmp_path, sandbox):
    sees = (
        "git submodule update --init --recursive; grep lib lib/lib.txt; grep deep lib/deep/deep.txt; git -C lib log;"
        'test -z "$(git status --porcelain lib)"; test $(git submodule status --recursive | grep -c "^ ") = 2;'
        f"if grep -r -e {TOKEN} -e Authorization .; then false; fi"
    )
    bench = with_submodules(tmp_path, sandbox=sandbox, setup=[sees], fix={"verify": [sees]})
    assert bench.changed(bench.run("fix", FIX)) == {"app.txt": "100644"}
    assert not (bench.store.folder / "submodules").exists()


SEES_ALL = "grep -q deep lib/deep/deep.txt; git -C lib log -1; git describe --tags; git diff origin/main...HEAD"
PROOF = {"run": f"{SEES_ALL}; cat app.txt; grep -q fixed app.txt", "shows": "broken"}


def complete(root, **settings):
    bench = with_submodules(root, **settings)
    git(bench.remote.folder, "tag", "v1", bench.base)
    return bench, {"base_branch": "main", "default_branch": "main"}


@pytest.mark.slow
def test_the_base_is_not_called_red_for_what_its_clone_lacks(tmp_path):
    bench, names = complete(tmp_path, fix={"verify": [SEES_ALL, "test ! -e bad"], "verify-tries": 1})
    failing = bench.run("fix", "touch bad", **names)
    assert failing.summary == "`test ! -e bad` fails on a fresh checkout of the change."

    checked = check(bench, f"{SEES_ALL}; test ! -e bad", commit=bench.pull({"bad": ""}), **names)
    assert (checked.passed, checked.fails_on_base) == (False, False)


@pytest.mark.slow
def test_the_old_code_and_the_proofs_have_a_complete_clone(tmp_path):
    bench, names = complete(tmp_path, fix={"verify": [f"{SEES_ALL}; test ! -e tests/it.sh || sh tests/it.sh"]})
    script = f"{FIX}; mkdir tests; echo 'grep fixed app.txt' > tests/it.sh"
    seen = bench.run("fix", script, duties=[{"proof": PROOF}], **names).evidence
    assert (seen.old_code, seen.proofs[0].before.result, seen.proofs[0].after.result) == ("fails", "fails", "passes")


@pytest.mark.slow
def test_a_reviewer_and_its_proofs_have_a_complete_clone(tmp_path, sandbox):
    bench, names = complete(tmp_path, sandbox=sandbox)
    found = [{"severity": "P1", "title": "Broken", "body": "Still.", "proof": PROOF}]
    reviewed = bench.run("review", SEES_ALL, found, commit=bench.pull({"a": ""}), runs_proofs=True, **names)
    assert reviewed.findings[0].proof.result == "fails"


@pytest.mark.slow
def test_a_failure_names_a_submodule_that_only_the_merged_base_brings(tmp_path):
    bench = Bench(tmp_path, fix={"verify": ["test ! -e lib || cat lib/lib.txt"], "verify-tries": 1})
    head = bench.pull({"app.txt": "ours\n"})
    new = {"app.txt": "theirs\n", ".gitmodules": modules(lib="../gone"), "lib": (LINK, "1" * 40)}
    outcome = bench.run("repair", FIX, commit=head, base=bench.remote.commit(new, bench.base), merge_base=True)
    assert "`lib` could not be fetched" in outcome.why


@pytest.mark.slow
def test_a_pull_request_may_move_a_submodule_but_chooses_no_url(tmp_path):
    bench = with_submodules(tmp_path)
    secret = (LINK, Remote(tmp_path, "acme/secret").commit({"secret.txt": "x"}))
    moved = bench.lib.commit({"lib.txt": "new", ".gitmodules": modules(deep="../secret"), "deep": secret}, bench.pinned)
    head = bench.pull({".gitmodules": modules(lib="../secret", new="../secret"), "lib": (LINK, moved), "new": secret})

    log = check(bench, "cat lib/lib.txt; find . -name 'secret*'; false", commit=head).log

    assert "\nnew\n" in log and "secret.txt" not in log
    assert "`new` could not be fetched, so it is empty. The base branch's .gitmodules does not name it." in log
    assert "`lib/deep` could not be fetched" in log


@pytest.mark.parametrize(
    ("section", "said"),
    [
        (modules(lib="../gone"), "The token must be able to read it"),
        (modules(lib="{root}/server/acme/lib.git"), "leads to no server"),
        ("[broken", "does not name it"),
        (modules(lib="../gone") + "update = none\n", None),
    ],
    ids=["gone", "a folder of the runner", "garbled", "not wanted"],
)
@pytest.mark.slow
def test_a_submodule_that_cannot_be_fetched_is_named_to_the_agent_and_with_each_failure(tmp_path, section, said):
    files = {".gitmodules": section.format(root=tmp_path)}
    bench = with_submodules(tmp_path, files, fix={"verify": ["cat lib/lib.txt"], "verify-tries": 1})
    bench.run("fix", FIX)
    for text in (bench.prompts[0], check(bench, "cat lib/lib.txt").log):
        assert ("`lib` could not be fetched" in text) == bool(said)
        assert (said or "") in text


OURS = "https://github.com"


@pytest.mark.parametrize(
    ("given", "found"),
    [
        ("../lib.git", f"{OURS}/acme/lib.git"),
        ("../../other/lib/", f"{OURS}/other/lib"),
        ("./lib", f"{OURS}/acme/shop.git/lib"),
        ("../../../evil.example/lib", ""),
        ("git@github.com:a/b.git", f"{OURS}/a/b.git"),
        ("org-1@GitHub.com:/a/b", f"{OURS}/a/b"),
        ("ssh://git@ssh.github.com:443/a/b", f"{OURS}/a/b"),
        ("git://github.com/a/b", f"{OURS}/a/b"),
        ("http://www.github.com/a/b", f"{OURS}/a/b"),
        ("HTTPS://me@github.com:443/a/b", f"{OURS}/a/b"),
        ("https://github.com:8443/a/b", "https://github.com:8443/a/b"),
        ("https://github.com@evil.example/a", "https://evil.example/a"),
        ("https://github.com.evil.example/a", "https://github.com.evil.example/a"),
        ("git@other.example:a/b/c.git", "https://other.example/a/b/c.git"),
        *((given, "") for given in ("/etc", "file:///etc", "ext::sh", "--upload-pack=x", "-o:x", "lib", "")),
    ],
)
def test_where_a_submodule_is_fetched(given, found):
    assert address(given, f"{OURS}/acme/shop.git", OURS) == found


def test_a_relative_url_stays_on_the_server_of_its_parent():
    assert address("../c", "https://other.example/a/b", OURS) == "https://other.example/a/c"


@contextmanager
def redirecting(target, status=301):
    """A server that sends everyone on. Gives its address, and the credentials that it is shown."""
    shown = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            shown.append(self.headers["Authorization"])
            self.send_response(status)
            self.send_header("Location", target + self.path)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", shown
        server.shutdown()


def test_the_token_goes_to_its_own_server_alone(tmp_path):
    with Simulator("acme/lib") as sim, redirecting(sim.server) as (other, shown):
        ours, renamed = (Store(tmp_path / str(n), at, "acme/shop", "bot") for n, at in enumerate((sim.server, other)))
        assert ours.fetch_submodule("lib", f"{other}/acme/lib", sim.tip()).entries(sim.tip())
        assert shown == [None]

        assert renamed.fetch_submodule("lib", f"{other}/acme/lib", sim.tip()).entries(sim.tip())
        sim.state.private = True
        with pytest.raises(GitFailed, match="The token must be able to read it"):
            renamed.fetch_submodule("lib", f"{other}/acme/lib.git", sim.tip())
        url = address("git@127.0.0.1:acme/lib.git", ours.url, sim.server)
        assert ours.fetch_submodule("lib", url, sim.tip()).entries(sim.tip())


@pytest.mark.parametrize(("is_own", "raised"), [(True, Outage), (False, GitFailed)])
def test_work_waits_for_its_own_server_and_goes_on_without_another(tmp_path, is_own, raised):
    with redirecting("", 503) as (down, _), pytest.raises(Outage) as caught:
        Store(tmp_path, down if is_own else tmp_path.as_uri(), "acme/shop", "bot").fetch_submodule(
            "lib", f"{down}/acme/lib", "1" * 40
        )
    assert caught.type is raised
