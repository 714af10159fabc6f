"""The only code that talks to git."""

from pipeline.git.checkout import checkout_remote
from pipeline.git.command import GitFailed
from pipeline.git.objects import Merged, Objects
from pipeline.git.store import Store
from pipeline.git.worktree import Worktree

__all__ = ["GitFailed", "Merged", "Objects", "Store", "Worktree", "checkout_remote"]
