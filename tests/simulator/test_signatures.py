import pytest

from pipeline.simulator import Rules, Simulator

PERSON = {"name": "A", "email": "a@example.com"}


@pytest.fixture
def repo():
    with Simulator() as sim:
        yield sim


@pytest.mark.parametrize(
    ("token", "named", "signed"),
    [("bot", {}, True), ("app", {}, True), ("maintainer", {}, False), ("bot", {"author": PERSON}, False)],
)
def test_github_signs_only_for_a_bot_that_names_nobody(repo, token, named, signed):
    request = {"message": "Again", "tree": repo.hub.objects.commit(repo.tip()).tree, "parents": [repo.tip()], **named}
    assert repo.rest(token, "POST", "git/commits", request)["verification"]["verified"] is signed


@pytest.mark.parametrize(
    ("signed", "method", "status"),
    [((True, True), "squash", 200), ((False, True), "squash", 405), ((False,), "merge", 405), ((True,), "rebase", 405)],
)
def test_where_signatures_are_required(repo, signed, method, status):
    repo.set_rules(Rules(signatures=True))
    for number, each in enumerate(signed):
        repo.commit("fix", {"a": str(number)}, signed=each)
    repo.rest("maintainer", "POST", "pulls", {"title": "Fix", "head": "fix", "base": "main"})
    assert repo.request("bot", "PUT", "pulls/1/merge", {"merge_method": method}).status == status


@pytest.mark.parametrize(
    ("token", "entry", "status"),
    [
        ("reader", {"content": "a"}, 403),
        ("bot", {"sha": None}, 422),
        ("bot", {"sha": "1" * 40}, 422),
        ("bot", {"content": "a", "sha": None}, 422),
        ("bot", {"content": "a", "path": "../a"}, 422),
    ],
)
def test_a_tree_is_refused(repo, token, entry, status):
    request = {"tree": [{"path": "missing", "mode": "100644", "type": "blob", **entry}]}
    assert repo.request(token, "POST", "git/trees", request).status == status
