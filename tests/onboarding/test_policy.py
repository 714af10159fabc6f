"""What `init` proposes for a repository's commit rules, and what `doctor` says of those that cannot be met."""

import json
import re

import pytest

from pipeline.git.objects import COMMITTER
from pipeline.github import connect
from pipeline.settings import parse_config
from pipeline.simulator import Reply, Rules, Simulator
from pipeline.tools.onboarding import branch_rules
from tests.onboarding.project import ACTION, AUTHS, SETTINGS, Project
from tests.schemas import log_problems

CONVENTIONAL = "@commitlint/config-conventional"
BOT = "github-actions[bot]"
OWN_RULES = {"type-enum": [2, "always", ["bug", "new"]], "footer-max-line-length": [2, "always", 80]}
OWN_YAML = f"""\
extends: ['{CONVENTIONAL}']
rules:
  type-enum:
    - 2
    - always
    - - bug
      - new
  footer-max-line-length: [2, always, 80]
"""
OWN_SCRIPT = f"""\
export default {{
  extends: ['{CONVENTIONAL}'],
  rules: {{
    'type-enum': [RuleConfigSeverity.Error, 'always', [
      'bug', // not fix
      'new',
    ]],
    "footer-max-line-length": [2, "always", 80],
  }},
}};
"""


@pytest.fixture
def sim():
    with Simulator() as simulator:
        yield simulator


def proposed(folder, files=None, sim=None, options=()):
    project = Project(folder)
    project.write(files or {})
    said = project.run("--yes", "--action", ACTION, *options, env=sim.env("maintainer")) if sim else project.init()
    return parse_config(project.read(SETTINGS)), said


def passing(config, *titles):
    return [title for title in titles if re.search(config.fix.title_pattern, title)]


def with_rules(sim, **rules):
    """Adds rules that the simulator does not enforce to what it lists for `main`, or for `ours`."""

    def intercept(request, proceed):
        reply, (_, found, branch) = proceed(), request.path.partition("/rules/branches/")
        added = rules.get("main" if branch == "main" else "ours", ())
        return Reply(200, [*reply.json, *added]) if found else reply

    sim.intercept = intercept


def pattern(kind, operator, text, **more):
    return {"type": f"{kind}_pattern", "parameters": {"operator": operator, "pattern": text, **more}}


def test_a_plain_repository_gets_none_of_these(tmp_path, sim):
    proposed(tmp_path, {"package.json": "[]", "CONTRIBUTING.md": "Be kind."}, sim)
    assert not re.search("title-pattern|line-width|sign|method", Project(tmp_path).read(SETTINGS))


@pytest.mark.parametrize(
    "files",
    [
        {".commitlintrc.json": "\ufeff" + json.dumps({"extends": [CONVENTIONAL]})},
        {"commitlint.config.cjs": f"module.exports = {{extends: ['{CONVENTIONAL}']}}"},
        {"package.json": json.dumps({"commitlint": {"extends": CONVENTIONAL}})},
        {".github/workflows/lint.yml": "jobs: {a: {steps: [{uses: wagoid/commitlint-github-action@v6}]}}"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_conventional_commits(tmp_path, files):
    config, _ = proposed(tmp_path, files)
    good = ["fix: mend it", "feat(api)!: drop `Old`"]
    assert passing(config, *good, "Mend it", "fix: Mend it", "fix: mend it.", "bug: mend", "fix: " + "x" * 96) == good
    assert config.fix.line_width == 100


@pytest.mark.parametrize(
    "files",
    [
        {".commitlintrc": json.dumps({"extends": [CONVENTIONAL], "rules": OWN_RULES})},
        {".commitlintrc.yml": OWN_YAML.replace("\n", "\r\n")},
        {"commitlint.config.ts": OWN_SCRIPT},
    ],
    ids=lambda files: next(iter(files)),
)
def test_a_projects_own_commitlint_rules(tmp_path, files):
    config, _ = proposed(tmp_path, files)
    assert (passing(config, "bug: mend it", "new: add it", "fix: mend it"), config.fix.line_width) == (
        ["bug: mend it", "new: add it"],
        80,
    )


def test_rules_that_are_off_or_only_warn_ask_for_nothing(tmp_path):
    rules = {"body-max-line-length": [0, "always", 50], "footer-max-line-length": [1, "always", 50]}
    config, _ = proposed(tmp_path, {".commitlintrc": json.dumps({"extends": [CONVENTIONAL], "rules": rules})})
    assert config.fix.line_width is None


@pytest.mark.parametrize(
    "files",
    [
        {".github/dco.yml": ""},
        {"CONTRIBUTING.rst": "Agree to the Developer Certificate\nof Origin."},
        {"docs/contributing.md": "Use `git commit -s`."},
        {".github/workflows/a.yaml": "jobs: {a: {steps: [{uses: tim-actions/dco@master}]}}"},
        {".commitlintrc": json.dumps({"rules": {"signed-off-by": [2, "always", "Signed-off-by:"]}})},
    ],
    ids=lambda files: next(iter(files)),
)
def test_hints_of_a_sign_off(tmp_path, files):
    assert proposed(tmp_path, files)[0].fix.sign_off == COMMITTER


@pytest.mark.parametrize(
    "arrange",
    [
        lambda sim: sim.set_rules(Rules(checks=["DCO"], classic=True)),
        lambda sim: vars(sim.state).update(web_commit_signoff_required=True),
        lambda sim: with_rules(sim, main=[pattern("commit_message", "contains", "Signed-off-by:")]),
    ],
)
def test_an_app_signs_off_as_itself_where_github_asks(tmp_path, sim, arrange):
    arrange(sim)
    config, _ = proposed(tmp_path, sim=sim, options=("--auth", "app", "--identity", "patch-pipeline"))
    assert re.fullmatch(
        r"patch-pipeline\[bot\] <\d+\+patch-pipeline\[bot\]@users.noreply.github.com>", config.fix.sign_off
    )
    assert config.fix.title_pattern is None


@pytest.mark.parametrize(
    ("allowed", "rules", "method"),
    [
        (["rebase"], None, "rebase"),
        (["merge", "rebase"], None, "merge"),
        (["merge", "rebase", "squash"], Rules(methods=["rebase"]), "rebase"),
    ],
)
def test_the_best_merge_method_that_is_allowed(tmp_path, sim, allowed, rules, method):
    sim.state.merge_methods = allowed
    sim.set_rules(rules)
    assert proposed(tmp_path, sim=sim)[0].merge.method == method


def test_the_message_rules_of_a_ruleset_become_one_title_pattern(tmp_path, sim):
    rules = [("starts_with", "[app]"), ("regex", r"ABC-\d+|XYZ"), ("regex", r"\p{L}"), ("regex", r"\n\nBody")]
    with_rules(sim, main=[pattern("commit_message", *rule) for rule in rules])
    config, _ = proposed(tmp_path, sim=sim)
    assert passing(config, "[app] Mend ABC-1", "[app] Mend", "a Mend ABC-1") == ["[app] Mend ABC-1"]


def test_init_says_that_a_personal_token_cannot_sign(tmp_path, sim):
    sim.set_rules(Rules(signatures=True))
    assert "GitHub signs none for a personal token" in proposed(tmp_path, sim=sim, options=AUTHS["pat"])[1]


SIGNED = {"rules": Rules(signatures=True)}
UNMET = {
    "fault main requires signed commits.*personal token.*--auth app": {**SIGNED, "writer": "octocat"},
    "fault `fix.sign: always`.*personal token": {"fix": {"sign": "always"}, "writer": "octocat"},
    "warning main requires signed commits, and `fix.sign` is `never`": {**SIGNED, "fix": {"sign": "never"}},
    "fault .*cannot sign a rebase merge. Set `merge.method` to `merge` or `squash`": {
        **SIGNED,
        "merge": {"method": "rebase"},
    },
    "fault Branches such as fix/1 require signed.*always": {"ours": [{"type": "required_signatures"}]},
    "fault The rules of main do not allow.*`squash`.* to `merge` in": {"rules": Rules(methods=["merge"])},
    "warning .*a person has to rebase": {"merge": {"method": "rebase", "up-to-date": True}},
    "warning .*asks for a sign-off.*41898282": {"rules": Rules(checks=["DCO"])},
    "warning A signed commit's author is github-actions": {**SIGNED, "fix": {"sign-off": "A <a@example.com>"}},
    "warning A commit message must start with 'A-'.*title-pattern": {
        "main": [pattern("commit_message", "starts_with", "A-")]
    },
    "warning A commit author's address must end with '@acme.example'": {
        "main": [pattern("commit_author_email", "ends_with", "@acme.example")]
    },
    "warning A committer's address must not contain 'noreply', and ours is noreply@github.com": {
        **SIGNED,
        "main": [pattern("committer_email", "contains", "noreply", negate=True)],
    },
    "warning A branch's name must match": {"ours": [pattern("branch_name", "regex", "^feature/")]},
    "warning The rule `creation` covers branches such as fix/1": {"ours": [{"type": "creation"}]},
    "warning The rule `update` of main": {"main": [{"type": "update"}]},
}
MET = [
    {},
    {**SIGNED, "fix": {"sign-off": COMMITTER}},
    {"main": [pattern("commit_author_email", "ends_with", "@a.example")], "fix": {"sign-off": "A <a@a.example>"}},
    {"ours": [pattern("branch_name", "regex", "^(fix|plan)/"), {"type": "non_fast_forward"}]},
]


def unmet(sim, rules=None, writer=BOT, main=(), ours=(), token="bot", **settings):
    sim.set_rules(rules)
    with_rules(sim, main=main, ours=ours)
    github, config = connect(sim.env(token)), parse_config(json.dumps({"agents": {"a": {"cli": "claude"}}, **settings}))
    found = branch_rules.unmet(github, github.repository(), config, writer)
    return [f"{each.level} {each.problem} {each.remedy}" for each in found]


@pytest.mark.parametrize("expected", UNMET)
def test_doctor_names_each_rule_that_cannot_be_met(sim, expected):
    [only] = unmet(sim, **UNMET[expected])
    assert re.match(expected, only)


@pytest.mark.parametrize("token", ["bot", "maintainer"])
@pytest.mark.parametrize(
    ("rule", "given", "expected"),
    [
        ({"signatures": True}, {"writer": "octocat"}, "fault main requires signed commits"),
        ({"linear": True}, {"merge": {"method": "merge"}}, "fault .* do not allow the merge method `merge`"),
        ({"checks": ["DCO"]}, {}, "warning The repository asks for a sign-off"),
    ],
)
def test_classic_protection_is_seen_by_an_admin_whom_it_does_not_bind(sim, token, rule, given, expected):
    sim.state.admins_see_ref_update_rules = False
    [only] = unmet(sim, Rules(classic=True, **rule), token=token, **given)
    assert re.match(expected, only)


@pytest.mark.parametrize("given", MET)
def test_doctor_is_silent_on_rules_that_are_met(sim, given):
    assert unmet(sim, **given) == []


@pytest.mark.slow
def test_these_rules_are_as_githubs_description_has_them(sim):
    unmet(sim, Rules(signatures=True), main=[rule for row in UNMET.values() for rule in row.get("main", ())])
    assert log_problems(sim.log) == []
