"""Outside linters, on all our YAML and on all that `init` and `selftest` write."""

import subprocess

import pytest

from pipeline.tools.onboarding.action_ref import parse_action
from pipeline.tools.selftest import fixtures
from tests.onboarding.project import AUTHS, SETTINGS, Project
from tests.selftest.scratch import ACTION
from tests.tools import ROOT, need

pytestmark = pytest.mark.slow

ACTIONS = [ROOT / "action.yml", *ROOT.glob("actions/*/action.yml")]


@pytest.fixture(scope="module")
def roots(tmp_path_factory):
    choices = {**AUTHS, "expanded": ("--expanded",)}
    projects = {auth: Project(tmp_path_factory.mktemp(auth)) for auth in choices}
    for auth, project in projects.items():
        project.write({"go.mod": "", ".github/workflows/ci.yml": "name: C++ [all]\non: push"})
        project.init(*choices[auth])
        (project.root / ".github/workflows/ci.yml").unlink()
    selftest = tmp_path_factory.mktemp("selftest")
    Project(selftest).write(fixtures.render(parse_action(ACTION)) | {SETTINGS: projects["expanded"].files()[SETTINGS]})
    return [selftest, *(project.root for project in projects.values()), *ROOT.glob("examples/*/")]


@pytest.fixture(scope="module")
def workflows(roots):
    found = [path for root in (ROOT, *roots) for path in root.glob(".github/workflows/*")]
    assert len(found) > 3 * len(roots)
    return found


def passes(tool, *arguments):
    ran = subprocess.run([need(tool), *arguments], capture_output=True, text=True, timeout=120)
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_actionlint(roots, tmp_path):
    # GitHub added `$/`, `cache-mode`, `queue` and Ubuntu 26.04 after this release of actionlint.
    copies = []
    for number, root in enumerate((ROOT, *roots)):
        copy = Project(tmp_path / str(number))
        for path in [*root.glob(".github/workflows/*"), *root.glob("actions/job/action.yml")]:
            copy.write({path.relative_to(root): path.read_text().replace("uses: $/", "uses: ./")})
        copies += copy.root.glob(".github/workflows/*")
    too_new = 'unexpected key "(cache-mode|queue)"|label "ubuntu-26.04" is unknown'
    passes("actionlint", "-shellcheck", need("shellcheck"), "-ignore", too_new, *copies)


def test_zizmor(workflows):
    passes("zizmor", "--offline", "--strict-collection", *ACTIONS, *workflows)


def test_githubs_schemas(workflows):
    passes("check-jsonschema", "--builtin-schema", "vendor.github-workflows", *workflows)
    passes("check-jsonschema", "--builtin-schema", "vendor.github-actions", *ACTIONS)


def test_the_settings_schema(roots):
    passes(
        "check-jsonschema",
        "--schemafile",
        ROOT / "pipeline.schema.json",
        *(root / SETTINGS for root in roots),
    )
