"""`init` on the workflows that the first release wrote."""

import pytest

from tests.onboarding.project import AUTHS, PIPELINE, RELAY, SETTINGS, SHA, TIMER, WAKE, Project, released

NEWER = "acme/patch-pipeline@" + "f" * 40


def workflows(project):
    return {path: text for path, text in project.files().items() if path != SETTINGS}


def with_line_end(files, line_end):
    return {path: text.replace("\n", line_end) for path, text in files.items()}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("auth", ["github-token", "app"])
def test_an_unedited_set_up_becomes_a_new_one_with_the_same_token(project, tmp_path, auth, line_end):
    fresh = Project(tmp_path / "fresh")
    fresh.init(*AUTHS[auth], action=NEWER)
    project.write(with_line_end(released(auth), line_end))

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


def test_a_kept_set_up_keeps_its_line_ends(project):
    files = released()
    project.write(with_line_end(files | {PIPELINE: files[PIPELINE] + "# Mine.\n"}, "\r\n"))
    project.init(action=NEWER)
    assert all(text.count("\n") == text.count("\r\n") and SHA not in text for text in workflows(project).values())


@pytest.mark.parametrize("phase", ["all", "PLAN", "${{ env.PHASE }}"])
def test_the_wake_stays_for_any_workflow_with_jobs_of_its_own(project, phase):
    files = released()
    files[PIPELINE] = files[PIPELINE].replace("phase: plan", f"phase: {phase}")
    project.write(files)
    project.init()
    assert workflows(project) == files


def test_a_kept_set_up_says_that_its_token_has_not_changed(project):
    files = released()
    project.write(files | {PIPELINE: files[PIPELINE] + "# Mine.\n"})
    assert "The token stays" not in project.init()

    said = project.init(*AUTHS["app"])

    assert "The token stays" in said and "acme-bot" not in said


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
