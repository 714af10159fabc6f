"""Reads an item and decides, fetching whatever the rules ask for on the way."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar, cast

from pipeline.config import SETTINGS_PATH, Config, parse_config
from pipeline.errors import UsageError
from pipeline.git import Store
from pipeline.github import GitHub
from pipeline.protocol.questions import Item, Question, Tip, Unanswered
from pipeline.protocol.snapshot import Repository, Snapshot
from pipeline.protocol.steps import Worker
from pipeline.protocol.view import View
from pipeline.stages.foresight import likely

T = TypeVar("T")

_parsed = lru_cache(maxsize=4)(parse_config)


def settings_of(repository: Repository) -> Config:
    if repository.settings is None:
        raise UsageError(
            f"{SETTINGS_PATH} is missing from the default branch of {repository.name}. "
            "Run `pipeline init`, then commit and push what it writes."
        )
    return _parsed(repository.settings)


class Answers(dict[object, object]):
    """Remembers which of them the rules looked at."""

    def __init__(self, known: Mapping[object, object]) -> None:
        super().__init__(known)
        self.used: dict[Any, None] = {}

    def __getitem__(self, question: object) -> object:
        self.used[question] = None
        return super().__getitem__(question)


class Observer:
    def __init__(self, github: GitHub, store: Store) -> None:
        self.github = github
        self.store = store
        self._last: View | None = None

    def look(self, number: int, worker: Worker) -> View:
        """A fresh snapshot. What the last decision needed comes along, where that costs no request."""
        expected: list[Question[Any]] = []
        if (last := self._last) and last.number == number:
            expected = [*cast(Answers, last.snapshot.answers).used, *likely(last)]
        elif last and Item(number) in last.snapshot.answers:  # From an issue on to its pull request, or back.
            expected = [Item(last.number)]
        snapshot = self.github.read(number, expected)
        self._last = view = view_of(snapshot, worker, Answers(snapshot.answers))
        return view

    def ask(self, view: View, rule: Callable[[View], T]) -> T:
        answers = cast(Answers, view.snapshot.answers)
        while True:
            try:
                return rule(view)
            except Unanswered as missing:
                question = missing.question
            if isinstance(question, Tip):
                answers[question] = self.store.tip(question.repository, question.branch)
            else:
                answers.update(self.github.answers(question, [each for each in likely(view) if each not in answers]))


def view_of(snapshot: Snapshot, worker: Worker, answers: dict[object, object]) -> View:
    return View(replace(snapshot, answers=answers), settings_of(snapshot.repository), worker)
