import pytest

from tests.world import World

pytest.register_assert_rewrite("tests.issues.helpers")


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """One repository for a module's tables. Each row files its own issue, and no agent runs."""
    world = World(tmp_path_factory.mktemp("desk"))
    yield world
    world.sim.close()
