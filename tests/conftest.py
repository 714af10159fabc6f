import pytest
from hypothesis import settings

from tests.tools import put_on_path

pytest.register_assert_rewrite("tests.world")
put_on_path()
settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture
def make_world(tmp_path):
    """Builds worlds, and after the test closes them and has the judge read their histories."""
    from tests.promises.judge import uphold
    from tests.world import World

    worlds = []

    def make(**options):
        worlds.append(World(tmp_path / f"world-{len(worlds)}", **options))
        return worlds[-1]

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
