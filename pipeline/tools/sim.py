"""`pipeline sim`: serves a copy of a git repository as a local GitHub."""

import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

from pipeline.errors import UsageError
from pipeline.simulator import RateLimits, Simulator
from pipeline.tools.onboarding.render import render_reusable

STAND_IN, TAG = "simulated/patch-pipeline", "v0.0.0"


def serve(repo: str, source: Path, rate_limits: bool) -> None:
    if not re.fullmatch(r"[\w-]+/[\w.-]+", repo, re.ASCII):
        raise UsageError(f"--repo must look like OWNER/NAME, not {repo!r}.")
    try:
        simulator = Simulator(repo, source, rate_limits=RateLimits() if rate_limits else None)
    except subprocess.CalledProcessError as error:
        cause = error.stderr.decode(errors="replace").strip()
        raise UsageError(f"--from must be the top folder of a git repository. Git said: {cause}") from error
    if not simulator.tip():
        raise UsageError(f"{source} has no commit on a checked-out branch. Check out a branch and commit.")
    _add_release(simulator)
    heard: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: heard.append(number))
    with simulator:
        simulator.keep_log = False
        urls = {"api": simulator.api, "graphql": simulator.graphql, "server": simulator.server}
        print(json.dumps(urls), flush=True)
        print(_how_to_try(simulator), file=sys.stderr, flush=True)
        while not heard:  # A signal that reaches one of the server's threads would not end an unlimited wait.
            time.sleep(0.1)


def _add_release(simulator: Simulator) -> None:
    """Give `init` something to pin. The simulator runs no workflow, so the action can be empty."""
    sha = simulator.add_repository(STAND_IN, {**render_reusable(), "actions/job/action.yml": "name: A stand-in\n"})
    simulator.state.refs[STAND_IN][f"refs/tags/{TAG}"] = sha


def _how_to_try(simulator: Simulator) -> str:
    variables = " ".join(f"{name}={value}" for name, value in simulator.env("maintainer").items())
    return (
        "To try the set-up as this repository's admin, paste this into another terminal:\n"
        f"  export {variables}\n"
        f'  cd "$(mktemp -d)" && git clone {simulator.git_url("maintainer")} . && '
        f"pipeline init --action {STAND_IN}@{TAG}"
    )
