import pytest

from pipeline.simulator import Simulator
from tests.simulator.world import FILES, open_pull


@pytest.fixture(scope="session")
def template():
    """Issue 1 by the outsider, and the bot's pull request 2 from `fix`, which says that it fixes it."""
    with Simulator(files=FILES, frozen=True) as simulator:
        simulator.rest("outsider", "POST", "issues", {"title": "It breaks", "body": "Always."})
        open_pull(simulator, "fix", {"app.py": FILES["app.py"].replace("line 2\n", "two\n")}, body="Fixes #1")
        simulator.advance(10)
        yield simulator


@pytest.fixture
def sim(template):
    with template.clone() as simulator:
        yield simulator
