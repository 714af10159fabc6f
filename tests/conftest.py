import gc
import os
import signal

import pytest
from hypothesis import settings

from tests import two_runs
from tests.tools import put_on_path

pytest.register_assert_rewrite("tests.world", "tests.stages.issue.helpers")
put_on_path()
os.environ["GH_PATH"] = "false"  # No test may take the token with which a developer's gh is logged in.
gc.set_threshold(100_000)  # By default Python looks for garbage so often that it slows every story.
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts with Ctrl-C ignored.
settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

pytest_addoption = two_runs.add_options
pytest_configure = two_runs.configure


def pytest_collection_finish():
    gc.freeze()  # The modules and their tables stay, so no later search needs to go through them.


@pytest.fixture(scope="session", autouse=True)
def _temporary_folder(tmp_path_factory):
    """What the product keeps for its user, or a killed run leaves, goes where pytest clears up."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tempfile.tempdir", str(tmp_path_factory.mktemp("tmp")))
        yield


@pytest.fixture
def shortcuts():
    """For stories that are about neither HTTP nor the supervisor."""
    from tests.shortcuts import take

    with pytest.MonkeyPatch.context() as patch:
        take(patch)
        yield


@pytest.fixture
def make_world(tmp_path):
    """Builds worlds, and after the test closes them and has the judge read their histories."""
    from tests.promises.judge import uphold
    from tests.world import World

    worlds = []

    def make(**options):
        worlds.append(World(tmp_path / f"world-{len(worlds)}", **options))
        return worlds[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")  # Otherwise each request searches the whole environment for a proxy.
        yield make
    try:
        for each in worlds:
            if each.judged:
                uphold(each.sim, each.witness)
    finally:
        for each in worlds:
            each.sim.close()


@pytest.fixture
def world(make_world):
    return make_world()


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """One repository for a module's tables. Each row files its own issue, and no agent runs."""
    from tests.world import World

    shared = World(tmp_path_factory.mktemp("desk"))
    yield shared
    shared.sim.close()
