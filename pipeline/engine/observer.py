"""Reads an item and decides, fetching whatever the rules ask for on the way."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar

from pipeline.config import SETTINGS_PATH, Config, parse_config
from pipeline.errors import UsageError
from pipeline.git import Store
from pipeline.github import GitHub
from pipeline.protocol.questions import Question, Tip, Unanswered
from pipeline.protocol.snapshot import Repository, Snapshot
from pipeline.protocol.steps import Worker
from pipeline.protocol.view import View

T = TypeVar("T")

_parsed = lru_cache(maxsize=4)(parse_config)


def settings_of(repository: Repository) -> Config:
    if repository.settings is None:
        raise UsageError(
            f"{SETTINGS_PATH} is missing from the default branch of {repository.name}. "
            "Run `pipeline init`, then commit and push what it writes."
        )
    return _parsed(repository.settings)


class Observer:
    def __init__(self, github: GitHub, store: Store) -> None:
        self.github = github
        self.store = store
        self._asked: dict[int, dict[Question[Any], None]] = {}

    def look(self, number: int, worker: Worker) -> View:
        """A fresh snapshot. What was asked of this item before comes along, where that costs no request."""
        expected = list(reversed(self._asked.get(number, {})))
        snapshot = self.github.read(number, expected)
        return view_of(snapshot, worker, dict(snapshot.answers))

    def ask(self, view: View, rule: Callable[[View], T]) -> T:
        answers = view.snapshot.answers
        assert isinstance(answers, dict)
        while True:
            try:
                return rule(view)
            except Unanswered as missing:
                question = missing.question
            self._asked.setdefault(view.number, {})[question] = None
            if isinstance(question, Tip):
                answers[question] = self.store.tip(question.repository, question.branch)
            else:
                answers[question] = self.github.answer(question)


def view_of(snapshot: Snapshot, worker: Worker, answers: dict[object, object]) -> View:
    return View(replace(snapshot, answers=answers), settings_of(snapshot.repository), worker)
