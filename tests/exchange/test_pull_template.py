import pytest

from pipeline.exchange import pull_template
from tests.git.remote import Remote
from tests.world import completed, finding, reviewed

FOLDER = ".github/PULL_REQUEST_TEMPLATE"
TEMPLATE = "## Summary\r\n<!-- Why? -->\r\n\r\n## Testing\r\n\r\n## Checklist\r\n- [ ] I signed the CLA\r\n"


@pytest.mark.parametrize(
    "files",
    [
        {".github/pull_request_template.md": "this", "PULL_REQUEST_TEMPLATE.md": "other"},
        {"Pull_Request_Template.MD": "\ufeffthis\r\n", "docs/pull_request_template.md": "other"},
        {"docs/PULL_REQUEST_TEMPLATE.txt": "this", "src/pull_request_template.md": "other"},
        {".github/PULL_REQUEST_TEMPLATE": "this"},
        {".github/pull_request_template.md": ("120000", "../docs/pr.md"), "docs/pr.md": "this"},
        {f"{FOLDER}/only.md": "this"},
        {f"{FOLDER}/bugfix.md": "this", f"{FOLDER}/a-feature.md": "other"},
        {f"{FOLDER}/default.md": "other", "pull_request_template.md": "this"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_where_a_template_is_found(tmp_path, files):
    assert found(tmp_path, files) == "this"


@pytest.mark.parametrize("paths", [["pull_request_template.md.bak"], [f"{FOLDER}/a.md", f"{FOLDER}/b.md"]])
def test_what_is_no_template(tmp_path, paths):
    assert found(tmp_path, dict.fromkeys(paths, "other")) == ""


def found(tmp_path, files):
    remote = Remote(tmp_path)
    commit, store = remote.commit(files), remote.store()
    store.fetch(commit)
    return pull_template.find(store, commit)


@pytest.mark.slow
def test_an_agent_that_knows_no_templates_and_rewrites_this_one_still_follows_it(make_world):
    world = make_world(files={"PULL_REQUEST_TEMPLATE.md": TEMPLATE})
    world.script(fix=[completed({"app.txt": "42\n", "PULL_REQUEST_TEMPLATE.md": "## Mine\n"})])
    world.run(world.issue(), stage="fix-approved")
    body = world.get(2)["body"]
    assert body.startswith(
        "## Summary\n\nIt was off by one.\n\n## Testing\n\n## Checklist\n\n- [ ] I signed the CLA\n\n"
    )
    assert body.endswith("\n\nFixes #1\n\n<!-- pp:fix issue=1 -->")
    assert "<!-- Why? -->" in world.calls("fix")[0]["prompt"]


@pytest.mark.slow
def test_a_reworked_description_follows_it_too_and_no_tick_survives(make_world):
    world = make_world(files={".github/pull_request_template.md": TEMPLATE})
    rework = completed({"unit.txt": "m\n"})
    rework["answer"]["description"] = "Now in metres.\n\n# testing\nBy hand.\n\n## Checklist\n- [x] I signed the CLA"
    world.script(review=[reviewed(finding()), reviewed()], rework=[rework])
    issue, number = world.offered()
    wanted = (
        "## Summary\n\nNow in metres.\n\n## Testing\n\nBy hand.\n\n## Checklist\n\n- [ ] I signed the CLA\n\n<!-- pp:"
    )
    assert world.get(number)["body"].startswith(wanted)
    world.say(number, "/pipeline ship")
    world.run(number)
    assert world.get(issue)["state"] == "closed"
