"""What a job leaves on its machine."""

import shutil
from contextlib import closing
from types import SimpleNamespace

import pytest

from pipeline.work.shelf import Shelf


def shelf_in(folder, runner="github-hosted", does_one_piece=True):
    (folder / "temp").mkdir()
    environ = {"RUNNER_TEMP": str(folder / "temp"), "RUNNER_ENVIRONMENT": runner}
    return closing(Shelf.for_job(environ, does_one_piece=does_one_piece))


@pytest.mark.parametrize(
    ("runner", "does_one_piece", "stays"),
    [("github-hosted", True, True), ("github-hosted", False, False), ("self-hosted", True, False), ("", True, False)],
)
def test_clones_stay_only_on_a_machine_that_ends_with_the_work(tmp_path, runner, does_one_piece, stays):
    with shelf_in(tmp_path, runner, does_one_piece) as shelf:
        shelf.throw_away(used := shelf.new_folder("clone"))
    assert (used.exists(), shelf.folder.exists(), list((tmp_path / "temp").iterdir())) == (stays, stays, [])


def test_a_clone_whose_room_is_needed_is_never_left_lying(tmp_path):
    with shelf_in(tmp_path) as shelf:
        shelf.throw_away(used := shelf.new_folder("clone"), wait=True)
        assert not used.exists()


def test_used_clones_make_way_when_the_disk_fills(tmp_path, monkeypatch):
    def disk_usage(folder):
        return SimpleNamespace(free=100 - 10 * len(list(folder.iterdir())))

    monkeypatch.setattr(shutil, "disk_usage", disk_usage)
    with shelf_in(tmp_path) as shelf:
        used = [shelf.new_folder("used") for _ in range(2)]
        for folder in used:
            shelf.throw_away(folder)
        assert all(folder.exists() for folder in used)
        kept = {shelf.new_folder("kept") for _ in range(4)}
        assert set(shelf.folder.iterdir()) == kept
