"""Where the pin comes from: `--action`, or what the program was installed from."""

import subprocess
from itertools import pairwise

import pytest

from pipeline.errors import UsageError
from pipeline.github import connect
from pipeline.simulator import Simulator
from pipeline.tools.onboarding.action_ref import ActionRef, installed_action, parse_action, version_key
from tests.onboarding.project import ACTION, PIPELINE, SHA, install, publish
from tests.schemas import log_problems

NAME = "acme/patch-pipeline"
URL = f"https://github.com/{NAME}"


@pytest.fixture(scope="module")
def sim():
    with Simulator() as sim:
        sha = publish(sim)[-40:]
        annotated = f"object {sha}\ntype commit\ntag v1.1.0\ntagger A <a@example.com> 0 +0000\n\nA release\n"
        sim.state.refs[NAME] |= {
            **dict.fromkeys(("refs/tags/v1.0.0", "refs/tags/stable", "refs/heads/v2"), sha),
            "refs/tags/v1.1.0": sim.hub.objects.write("tag", annotated.encode()),
        }
        yield sim


@pytest.mark.parametrize(
    ("ref", "version"), [("v1.0.0", "v1.0.0"), ("v1.1.0", "v1.1.0"), ("refs/tags/v1.0.0 ", "v1.0.0"), ("stable", "")]
)
def test_a_tag_becomes_its_commit(sim, ref, version):
    action = parse_action(f"{NAME}@{ref}", connect(sim.env("maintainer")))
    assert action == ActionRef(NAME, sim.tip(repo=NAME), version)


@pytest.mark.parametrize("given", [f"{NAME}@main", f"{NAME}@v2", f"{NAME}@v9", f"{NAME}@1234567", "no/such@v1.0.0"])
def test_what_is_no_tag_is_refused(sim, given):
    with pytest.raises(UsageError, match=r"has no tag .* A branch will not do.*all 40 characters"):
        parse_action(given, connect(sim.env("maintainer")))


@pytest.mark.slow
def test_github_knows_the_request_for_a_tag(sim):
    parse_action(f"{NAME}@v1.1.0", connect(sim.env("maintainer")))
    assert log_problems(sim.log[-1:]) == []


def test_a_tag_needs_github():
    with pytest.raises(UsageError, match="Leave out --offline"):
        parse_action(f"{NAME}@v1.0.0")


def test_a_pin_can_be_pasted_with_its_comment():
    assert parse_action(f"{NAME}@{SHA.upper()} # v1.0.0") == ActionRef(NAME, SHA, "v1.0.0")


def test_init_writes_the_tag_as_a_comment(sim, project):
    project.run("--yes", "--action", f"{NAME}@v1.1.0", env=sim.env("maintainer"))
    assert f"/pipeline-rounds.yml@{sim.tip(repo=NAME)} # v1.1.0\n" in project.read(PIPELINE)


def test_versions_are_in_order():
    versions = ["", "v0.9", "v1.0.0rc2", "v1.0.0rc10", "v1", "1.0.1", "v1.9.0", "v1.10.0"]
    assert all(version_key(older) < version_key(newer) for older, newer in pairwise(versions))


@pytest.mark.parametrize(
    ("url", "git", "pin"),
    [
        (URL, {}, ACTION),
        (f"ssh://git@github.com/{NAME}.git", {}, ACTION),
        (URL, {"requested_revision": "v1.2.0"}, f"{ACTION} # v1.2.0"),
        (URL, {"requested_revision": "refs/tags/v1.2.0"}, f"{ACTION} # v1.2.0"),
        pytest.param(URL, {"requested_revision": "v1"}, ACTION, id="a name that may be a branch"),
        (f"https://github.com.example/{NAME}", {}, None),
        (f"file:///src/github.com/{NAME}", {}, None),
        (URL, None, None),
    ],
)
def test_the_pin_of_an_install_from_github(project, monkeypatch, url, git, pin):
    install(project, monkeypatch, {"url": url} | ({} if git is None else {"vcs_info": {"commit_id": SHA} | git}))
    action = installed_action()
    assert (action and action.uses()) == pin


@pytest.mark.parametrize(
    ("since", "comment"),
    [
        pytest.param("", "", id="as it was cloned"),
        pytest.param("echo notes > notes.txt", "", id="a file that is not installed"),
        pytest.param("git tag v1.2.0", " # v1.2.0", id="a release"),
        pytest.param("git tag -m Release v1.2.0; git update-ref -d $PUSHED", " # v1.2.0", id="a clone of only a tag"),
        pytest.param("git commit --allow-empty -m Mine", None, id="not pushed"),
        pytest.param("echo mine > $SITE/pipeline/a.py", None, id="installed with changes"),
        pytest.param("echo 2 > pipeline/a.py; git commit -am New; git update-ref $PUSHED HEAD", None, id="pulled"),
        pytest.param("git remote set-url origin https://git.example/a/b", None, id="another host"),
        pytest.param("rm -rf .git", None, id="no longer a clone"),
    ],
)
def test_the_pin_of_an_install_from_a_clone(project, monkeypatch, since, comment):
    clone = project.root / "my clone"
    site = install(project, monkeypatch, {"url": clone.as_uri(), "dir_info": {}})
    project.write({"my clone/pipeline/a.py": "1\n", "site/pipeline/a.py": "1\n"})
    script = f"""
        git() {{ command git -c user.name=A -c user.email=a@example.com "$@"; }}
        SITE='{site}' PUSHED=refs/remotes/origin/main
        git init -q; git add .; git commit -qm Start; git update-ref $PUSHED HEAD; git rev-parse HEAD
        git remote add origin git@github.com:{NAME}.git; {since}
    """
    sha = subprocess.check_output(["bash", "-ec", script], cwd=clone, text=True)[:40]
    action = installed_action()
    assert (action and action.uses()) == (None if comment is None else f"{NAME}@{sha}{comment}")
