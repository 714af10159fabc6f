"""`init` on the workflows that the first release wrote."""

import pytest

from tests.onboarding.project import AUTHS, PIPELINE, RELAY, SETTINGS, SHA, TIMER, WAKE, Project, released

NEWER = "acme/patch-pipeline@" + "f" * 40


def workflows(project):
    return {path: text for path, text in project.files().items() if path != SETTINGS}


@pytest.mark.parametrize("auth", ["github-token", "app"])
def test_an_unedited_set_up_becomes_a_new_one_with_the_same_token(project, tmp_path, auth):
    fresh = Project(tmp_path / "fresh")
    fresh.init(*AUTHS[auth], action=NEWER)
    project.write(released(auth))

    assert f"delete  {WAKE}" in project.init(action=NEWER)

    assert workflows(project) == workflows(fresh)


@pytest.mark.parametrize("edited", [PIPELINE, WAKE])
def test_an_edited_set_up_stays_whole_until_its_owner_moves_it(project, edited):
    files = released("app")
    files[edited] = files[edited].replace(f"review@{SHA}", "review@my-branch") + "# Mine.\n"
    project.write(files)

    said = project.init(action=NEWER)

    def bodies(texts):
        return {path: text.partition("\n")[2] for path, text in texts.items()}

    assert bodies(workflows(project)) == {path: text.replace(SHA, "f" * 40) for path, text in bodies(files).items()}
    assert ".github/actions/pipeline-toolchain/, delete both files" in said

    (project.root / edited).unlink()
    project.init(action=None)

    assert set(workflows(project)) == {PIPELINE, RELAY, TIMER}
    assert "app-private-key" in project.read(PIPELINE)


def test_an_edited_relay_does_not_hold_up_the_rest(project):
    files = released()
    project.write(files | {RELAY: files[RELAY] + "# Mine.\n"})
    project.init()
    assert set(workflows(project)) == {PIPELINE, RELAY, TIMER}
    assert project.read(RELAY).endswith("# Mine.\n")


def test_a_workflow_of_ones_own_with_the_wakes_name_is_left_alone(project):
    project.write({WAKE: "name: Alarm\non: push\n"})
    assert WAKE not in project.init()
    assert project.read(WAKE) == "name: Alarm\non: push\n"
