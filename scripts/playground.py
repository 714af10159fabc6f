"""Serves the demo's project on the simulator, for the trial in the README.

Run it with `python3 scripts/playground.py`. It needs the command `pipeline` on PATH, and no package of its own.
"""

import contextlib
import runpy
import subprocess
import tempfile
from pathlib import Path

DEMO = Path(__file__).resolve().parent.parent / "pipeline/tools/rehearsal"
SETTINGS = """\
# Settings for a trial without a model. agent.py can fix only the bug in bills.py.
agents:
  writer: {command: [python3, agent.py]}
  critic: {command: [python3, agent.py]}
identities: ["acme-demo-pipeline[bot]"] # The App that `pipeline init` creates.
sandbox: none # So that the trial needs no bubblewrap. Keep the sandbox for a real agent.
fix:
  verify: [python3 -m unittest]
"""


def create_project(folder: Path) -> None:
    files = runpy.run_path(str(DEMO / "project.py"))["FILES"]
    files |= {"agent.py": (DEMO / "scripted.py").read_text("utf-8"), "scripted.yml": SETTINGS}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    git = ["git", "-c", "user.name=Demo", "-c", "user.email=demo@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "Split a bill"]):
        subprocess.run([*git, *arguments], cwd=folder, check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as project, contextlib.suppress(KeyboardInterrupt):
        create_project(Path(project))
        raise SystemExit(subprocess.call(["pipeline", "sim", "--repo", "acme/demo", "--from", project]))
