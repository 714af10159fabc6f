"""What is to follow a pull request's merge, what maintainers have called off, and what agents have written for it."""

from collections.abc import Callable, Sequence

from pipeline.journal.history import History
from pipeline.journal.timeline import last
from pipeline.protocol import keys
from pipeline.protocol.entries import Written
from pipeline.protocol.tasks import Task
from pipeline.settings import Config
from pipeline.state.dispatches import Dispatches
from pipeline.state.merges import Merges


class AfterMerge:
    def __init__(
        self, history: History, merges: Merges, dispatches: Dispatches, settings_at_merge: Callable[[], Config]
    ) -> None:
        self._history, self._merges, self._dispatches = history, merges, dispatches
        self._settings_at_merge = settings_at_merge

    def named_workflows(self, task: Task) -> Sequence[str]:
        """The files that `/pipeline deploy` or the intent names. Without either, the merge commit's settings do."""
        intent, typed = self._merges.last_intent, self._merges.typed_deploy
        if task is Task.DEPLOY and typed:
            return typed.workflows
        if intent and intent.workflows is not None:  # gate: intent-names-workflows
            return intent.workflows.get(task, ())
        return self._settings_at_merge().workflows_for(task)

    def workflows(self, task: Task) -> Sequence[str]:
        """The workflows to run after the merge. If others were already dispatched for it, returns those."""
        named, started = self.named_workflows(task), self._dispatches.workflows_started(task)
        is_typed = task is Task.DEPLOY and self._merges.typed_deploy
        return named if is_typed or set(started) <= set(named) else started

    def has_given_up(self, task: Task) -> bool:
        if task is Task.DEPLOY:
            return self._merges.was_given_up
        return self._merges.was_ever_given_up or self.release_is_skipped

    @property
    def release_is_skipped(self) -> bool:
        """Whether a maintainer typed `skip-release`. Our entry keeps it in force if their comment or access goes."""
        was_heard = bool(self._history.ever.heard("skip-release"))
        return was_heard or any(not command.unknown_word for command in self._history.commands_named("skip-release"))

    @property
    def release_notes(self) -> Written | None:
        return self._history.ever.last(Written, keys.NOTES)

    def diagnosis(self, key: keys.Key) -> Written | None:
        return self._history.chain.last(Written, key)

    @property
    def last_diagnosis(self) -> Written | None:
        return last(each for each in self._history.ever.all(Written) if each.key.is_for(Task.DIAGNOSE))
