from contextlib import ExitStack
from itertools import count

import pytest

from pipeline.simulator import Simulator
from tests.actions.hosted import Durations, Hosted


@pytest.fixture
def host(tmp_path):
    """Hosts a repository with the workflows given by name. Jobs take no time unless they sleep."""
    folders = count()
    with ExitStack() as stack:

        def make(files=None, secrets=None, durations=None, seed=0, **workflows):
            named = {f".github/workflows/{name}.yml": text for name, text in workflows.items()}
            sim = stack.enter_context(Simulator(files={"app.txt": "41\n", **named, **(files or {})}, frozen=True))
            folder, durations = tmp_path / str(next(folders)), durations or Durations(0, 0, 0)
            return stack.enter_context(Hosted(sim, folder, secrets=secrets, durations=durations, seed=seed))

        yield make
