"""Runs `gh` against a simulator and prints its answers. It is started inside a network namespace."""

import shlex
import subprocess
import sys

from pipeline.simulator import Simulator
from tests.simulator.world import FILES, open_pull

COMMANDS = """
api repos/acme/demo/issues -f title=First --silent
api repos/acme/demo/issues -f title=Second --silent
api repos/acme/demo/issues?per_page=1 --paginate --jq '.[] | select(.pull_request | not) | .title'
issue view 2 --json title,closed
label create approved --color 00ff00
workflow run deploy.yml --ref main -f sha=abc -f target=live
run list --json displayTitle --jq .[].displayTitle
pr diff 1 --name-only
api -X PUT repos/acme/demo/pulls/1/merge --jq .merged
api graphql -f query='{ rateLimit { cost } }' --jq .data.rateLimit.cost
"""


def main(gh, home):
    with Simulator(files=FILES) as sim:
        open_pull(sim, "fix", {"app.py": "new\n"})
        env = {
            "GH_HOST": "github.localhost",
            "GH_REPO": sim.repo,
            "GH_TOKEN": "maintainer",
            "GH_CONFIG_DIR": home,
        }
        env |= {"HOME": home, "GH_TELEMETRY": "false", "GH_NO_UPDATE_NOTIFIER": "1"}
        env |= {"HTTP_PROXY": sim.server, "HTTPS_PROXY": sim.server}
        for line in COMMANDS.strip().splitlines():
            subprocess.run([gh, *shlex.split(line)], env=env, cwd=home, check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
