from contextlib import ExitStack

import pytest

from benchmarks.site import APP, site
from tests.actions.jobs import WORKFLOWS, Jobs
from tests.promises.judge import uphold


@pytest.fixture(autouse=True)
def _with_shortcuts(shortcuts):
    pass


@pytest.fixture
def start(tmp_path):
    """Builds a repository as `init` sets it up, whose history the judge reads after the test."""
    with ExitStack() as stack:

        def started(token=APP, **options):
            here = stack.enter_context(site(tmp_path, token, **options))
            stack.callback(lambda: uphold(here.world.sim, here.world.witness))
            return here

        yield started


@pytest.fixture
def make_jobs(make_world):
    return lambda **settings: Jobs(make_world(settings=settings, files=WORKFLOWS))


@pytest.fixture
def jobs(make_jobs):
    return make_jobs()


@pytest.fixture
def world(jobs):
    return jobs.world
