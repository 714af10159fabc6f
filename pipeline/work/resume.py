"""Continues an earlier attempt at a change. Its patch is only a start: the whole change is checked as usual."""

from dataclasses import dataclass

from pipeline.exchange import terms
from pipeline.git import Merged
from pipeline.messages.escape import clip
from pipeline.work.workspace import Workspace

MAX_SHOWN_PATCH_CHARS = 50_000


@dataclass(frozen=True)
class Resumed:
    tree: str
    notes: str
    has_edits: bool
    unapplied: str = ""  # The patch, if it does not fit the code any more.


def from_earlier(space: Workspace, start: Merged) -> Resumed | None:
    """Adopts an earlier attempt's patch and notes, so that they reach the next attempt even if no agent runs now."""
    found = space.find_earlier()
    if not found:
        return None
    progress, patch = found
    space.notes = notes = space.clean(progress.notes)
    tree = space.objects.patched(start.tree, patch) if patch else start.tree
    if tree is None:
        space.transcript.say("The patch of an earlier attempt no longer applies, so the agent gets it to read.")
        unapplied = clip(space.clean(patch.decode(errors="replace")), MAX_SHOWN_PATCH_CHARS)
        return Resumed(start.tree, notes, False, unapplied)
    changes = space.objects.changes(start.tree, tree)
    allowed = [entry for entry in changes if not terms.out_of_scope(space.order, space.config, [entry])]
    if allowed != changes:
        tree = space.objects.graft(start.tree, allowed)
    if allowed:
        space.change = start.tree, tree
    space.transcript.say(f"This continues from the {'patch and the ' if allowed else ''}notes of an earlier attempt.")
    return Resumed(tree, notes, bool(allowed))
