"""A released version plays each story. After each of its writes, this version takes over and must reach the usual end.

python -m tests.promises.upgrades [--story NAME] [--commit SHA]

The released code comes from git's history, and runs as `pipeline run` in a process of its own.
"""

import argparse
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from pipeline.engine.loop import advance
from tests.promises.faults import Bench, Saboteur, same
from tests.promises.judge import uphold
from tests.promises.stories import ROUNDS, STORIES, outcome, play_ci, settle
from tests.robustness.stored import taken_over
from tests.tools import ROOT
from tests.world import World

FORMAT_1, FORMAT_2 = "c1b9ff9", "e082724"
_LACKS = ("late deploy and revert", "backport", "a bot's")  # It has no such commands.
ITS_STORIES = [name for name in STORIES if not name.startswith(_LACKS)]


class Released(World):
    def __init__(self, code, *arguments, **options):
        super().__init__(*arguments, **options)
        self.code = code

    def run(self, number=None, **_):
        self.sim.advance(1)
        ended = self.cli("run", *filter(None, [number]), "--no-wait", PYTHONPATH=str(self.code))
        self.sim.advance(1)
        return ended

    def settle(self):
        for _ in range(ROUNDS):
            before = len(self.sim.history)
            self.run()
            play_ci(self)
            if len(self.sim.history) == before:
                return
        raise AssertionError("The released version comes to no rest.")


def unpack(commit, folder):
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    with (folder / "pipeline" / "__init__.py").open("a") as package:
        package.write(f"\nopen({str(folder / 'ran')!r}, 'w').close()\n")
    return folder


def after_each_write(story, code, folder):
    """For each write of the released version: the act that it followed, its name, the agents' moves, and GitHub."""
    world = STORIES[story].begin(partial(Released, code, folder), "app" if story == "merge queue" else "bot")
    copies = []
    try:
        for number, act in enumerate(STORIES[story].acts):
            act(world)
            names = Saboteur(world)

            def copy(request, proceed, number=number, names=names):
                reply = names(request, proceed)
                if request.write and request.token == world.token:
                    copies.append((number, names.writes[-1], dict(world.moves), world.sim.clone()))
                return reply

            world.sim.intercept = copy
            world.settle()
        assert (code / "ran").exists(), "this version ran, and not the released one"
    finally:
        world.sim.close()
    return world.token, copies


def finish(story, act, world, wanted):
    """Raises AssertionError unless it ends as if this version had done it all, and nobody had more to type."""
    settle(world)
    for later in STORIES[story].acts[act + 1 :]:
        later(world)
        settle(world)
    same(outcome(world, talk=False), wanted)
    uphold(world.sim, world.witness, at_rest=True)


def stops_at_a_card(code, folder):
    """Whether the released version leaves an issue alone whose only comment of ours is a card."""
    world = Released(code, folder)
    try:
        engine, number = world.engine(), world.issue()
        advance(engine, number, replace(engine.worker(), sender="person"), "plan")
        assert world.card(number) and not world.shown(number)
        world.sim.advance(24 * 3600)
        return "needs-human" in world.run(number).stdout and not world.calls() and not world.pulls()
    finally:
        world.sim.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--story", action="append", choices=ITS_STORIES)
    parser.add_argument("--commit", default=FORMAT_2, help=f"the release; the one of format 1 is {FORMAT_1}")
    options, writes, failed = parser.parse_args(), 0, 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        code, bench = unpack(options.commit, folder / "released"), Bench(folder)
        for story in options.story or ITS_STORIES:
            token, copies = after_each_write(story, code, folder / story)
            wanted = bench.untroubled(story)[-1][2][False]
            for index, (act, what, moves, sim) in enumerate(copies):
                world = taken_over(sim, folder / "next", STORIES[story].settings, token)
                world.script(**moves)
                writes += 1
                try:
                    finish(story, act, world, wanted)
                except AssertionError as error:
                    failed += 1
                    print(f"{story}, write {index} ({what}): {error}", flush=True)
        if options.commit == FORMAT_1 and not stops_at_a_card(code, folder / "card"):
            failed += 1
            print("The version of format 1 does not stop at a card.")
    print(f"{writes} writes, {failed} failed.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
