import pytest

from tests.actions.jobs import WORKFLOWS, Jobs


@pytest.fixture
def make_jobs(make_world):
    return lambda **settings: Jobs(make_world(settings=settings, files=WORKFLOWS))


@pytest.fixture
def jobs(make_jobs):
    return make_jobs()


@pytest.fixture
def world(jobs):
    return jobs.world
