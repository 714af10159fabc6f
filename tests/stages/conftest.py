import pytest

from tests.stages.pull.steps import CHOICES, RELEASES


@pytest.fixture
def offer(make_world):
    """Builds a world in which a person's pull request #1 has passed its review."""

    def make(token="bot", files=None, by="maintainer", review=None, rules=None, **settings):
        world = make_world(token=token, settings={**CHOICES, **settings}, files={**RELEASES, **(files or {})})
        if review:
            world.script(review=review)
        world.sim.add_person("colleague", "write")
        world.sim.set_rules(rules)
        world.run(world.pull(by=by))
        return world

    return make
