"""The offer names the workflows that a merge by GITHUB_TOKEN will not start."""

import pytest

from pipeline.github.workflows import workflow
from pipeline.settings import parse_config
from pipeline.settings.triggers import left_to_a_push

RELEASE = "on: {push: {branches: [main]}}\njobs: {release: {runs-on: ubuntu-latest, steps: [{run: 'true'}]}}\n"


@pytest.mark.parametrize(
    ("on", "settings", "is_named"),
    [
        ("push", "", True),
        ("[pull_request, push]", "", True),
        ("{push: {branches: ['ma*']}}", "", True),
        ("{push: {branches-ignore: [docs]}}", "", True),
        ("{push: {branches: ['**', '!main']}}", "", False),
        ("{push: {branches-ignore: [main]}}", "", False),
        ("{push: {tags: ['v*']}}", "", False),
        ("pull_request", "", False),
        ("push", "deploy: [{workflow: a.yml}]", False),
        ("push", "release: [{workflow: a.yml}]", False),
    ],
)
def test_which_workflows_are_named(on, settings, is_named):
    config = parse_config(f"agents: {{writer: {{cli: claude}}}}\n{settings}")
    triggers = {"a.yml": workflow("a.yml", f"on: {on}").filters}
    assert left_to_a_push(triggers, "main", config) == ["a.yml"] * is_named


@pytest.mark.slow
@pytest.mark.parametrize(("token", "identity"), [("bot", "github-actions[bot]"), ("app", "patch-pipeline[bot]")])
def test_only_github_tokens_offer_names_them(make_world, token, identity):
    world = make_world(
        settings={"identities": [identity]}, files={".github/workflows/release.yml": RELEASE}, token=token
    )
    world.issue()
    world.run()
    world.sim.advance(600)  # No check reports on the head.
    world.run()
    said = "\n".join(comment["body"] for comment in world.sim.rest("bot", "GET", "issues/2/comments"))
    assert "/pipeline ship" in said
    assert ("This merge will not start `release.yml`, because" in said) == (token == "bot")
