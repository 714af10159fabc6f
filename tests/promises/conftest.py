import pytest

from tests.promises.forgery import Forgery


@pytest.fixture
def forged(tmp_path):
    made = []

    def make(settings=None):
        made.append(Forgery(tmp_path / str(len(made)), settings))
        return made[-1]

    yield make
    for each in made:
        each.sim.close()
