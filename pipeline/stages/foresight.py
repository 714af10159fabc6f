"""Questions that the next few decisions will probably ask.

They ride along with a request that is sent anyway. A wrong guess costs a little; no rule depends on this.
"""

from typing import Any

from pipeline.protocol.questions import Item, MergedSince, OpenPulls, PullsFrom, Question, Workflows
from pipeline.protocol.records import Finished, Intent, Launched, Opened, Prepared, Verdict
from pipeline.protocol.view import View


def likely(view: View) -> list[Question[Any]]:
    pull, memory = view.snapshot.pull, view.memory
    if not pull:
        prepared = memory.last(Prepared)
        if not prepared:
            return [OpenPulls(), PullsFrom(f"fix/{view.number}")]
        known = PullsFrom(prepared.entry.branch) in view.snapshot.answers and not memory.last(Opened)
        return [Item(found.number) for found in view.ask(PullsFrom(prepared.entry.branch))[-1:]] if known else []
    workflows = Workflows(view.snapshot.repository.tip)
    if view.snapshot.state == "open":
        return [workflows] if view.current.last(Verdict) else [workflows, Workflows(pull.head)]
    if pull.merged_at and memory.last(Intent) and not any(memory.last(kind) for kind in (Launched, Finished)):
        return [workflows, OpenPulls(), MergedSince(pull.merged_at)]
    return []
