from contextlib import closing

import pytest

from tests.github.stub import Stub


@pytest.fixture
def stub():
    with closing(Stub()) as server:
        yield server


@pytest.fixture(scope="session")
def first_site():
    from tests.github.site import Site

    with closing(Site.build()) as site:
        yield site


@pytest.fixture
def site(first_site):
    with closing(first_site.clone()) as site:
        yield site
