"""Proposes `setup`, `fix.verify`, `fix.lock` and `review.skip-paths` from a project's files and its own CI.

Tools go into ~/.local, in the sandbox's own HOME, whose bin folder is first on PATH.
"""

from pathlib import Path

from pipeline.git.checkout import ignored
from pipeline.tools.onboarding.toolchain import java, node, python
from pipeline.tools.onboarding.toolchain.ci import ci_jobs
from pipeline.tools.onboarding.toolchain.project import Project, Toolchain, after_a_change_to, load, read

# A lock file decides what code is installed, so it is reviewed unless its diff could swamp a model's context.
LARGE_LOCK = 500_000
_LOCKS = (*python.LOCKS, *node.LOCKS, "go.sum", "Cargo.lock")


def propose_toolchain(root: Path) -> Toolchain:
    present = [name for name in _LOCKS if (root / name).is_file()]
    left_out = ignored(root, present)  # A library often ignores its lock file, which a fresh clone then lacks.
    project = Project(root, {name: read(root / name) for name in present if name not in left_out}, ci_jobs(root))
    parts = [propose(project) for propose in (python.propose, node.propose, _go, _rust, java.propose)]
    return Toolchain(
        setup=tuple(command for each in parts for command in each.setup),
        verify=tuple(command for each in parts for command in each.verify),
        lock=tuple(command for each in parts for command in each.lock),
        skip_paths=tuple(f"/{name}" for name, text in project.locks.items() if len(text) >= LARGE_LOCK),
    )


def _go(project: Project) -> Toolchain:
    if not project.has("go.mod"):
        return Toolchain()
    return Toolchain(("go mod download",), ("go test ./...",), after_a_change_to("go.mod", "go mod tidy"))


def _rust(project: Project) -> Toolchain:
    if not project.has("Cargo.toml"):
        return Toolchain()
    members = " --workspace" if "workspace" in load(project.root / "Cargo.toml") else ""
    lock = after_a_change_to("'*Cargo.toml'", "cargo update --workspace") if "Cargo.lock" in project.locks else ()
    return Toolchain(("cargo fetch",), (f"cargo test --offline{members}",), lock)
