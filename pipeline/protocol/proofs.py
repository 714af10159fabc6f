"""An agent's word is a claim. A proof is a script that the pipeline runs for itself."""

from typing import Literal

from pydantic import Field

from pipeline.protocol.model import Model

MAX_SCRIPT_CHARS = 3000
MAX_SHOWS_CHARS = 300
MAX_OUTPUT_CHARS = 1000

_IN_WORDS = {
    "fails": "fails as claimed",
    "passes": "passes",
    "fails otherwise": "fails, but without the output that was claimed",
    "timed out": "did not end in time",
    "not run": "could not be run",
}


class Proof(Model):
    run: str = Field(min_length=1, max_length=MAX_SCRIPT_CHARS)  # It exits 0 when the behaviour is right.
    shows: str = Field(min_length=1, max_length=MAX_SHOWS_CHARS)  # What its output holds when that is wrong.


class ProofRun(Model):
    proof: Proof
    result: Literal["fails", "passes", "fails otherwise", "timed out", "not run"]
    output: str = ""

    @property
    def fails_as_claimed(self) -> bool:
        return self.result == "fails"

    @property
    def in_words(self) -> str:
        return _IN_WORDS[self.result]


class Duty(Model):
    """A proof that a change has to pass."""

    proof: Proof
    finding: str = ""  # The title of the finding that it proves. The reproduction has none.
    is_disputed: bool = False  # An agent has said why it is wrong. It is still run, but no longer binds.


class Proven(Model):
    duty: Duty
    after: ProofRun
    before: ProofRun | None = None  # Only for a fix.
    is_before_from_triage: bool = False
    edited: tuple[str, ...] = ()  # The changed files that the script names, and the deleted tests.

    @property
    def passes(self) -> bool:
        return self.after.result == "passes"

    @property
    def is_unmet(self) -> bool:
        return not self.passes and not self.duty.is_disputed
