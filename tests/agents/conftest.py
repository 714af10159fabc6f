from tests.sandbox.fixtures import on_path, sandbox_of, worktree

__all__ = ["on_path", "sandbox_of", "worktree"]
