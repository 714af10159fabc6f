"""The forms of agents' answers. They tolerate letter case, nulls and extra keys, and nothing else."""

import re
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    WrapValidator,
    field_validator,
    model_validator,
)

from pipeline.protocol.orders import MAX_FINDINGS, DeadEndReason, Severity
from pipeline.protocol.proofs import MAX_SCRIPT_CHARS, MAX_SHOWS_CHARS, Proof
from pipeline.sandbox.process import MAX_OUTPUT_BYTES

_FILLER = re.compile(
    r"none|nothing(?: is left| remains)?|null|nil|no|false|n/?a|not applicable|no objections?|-*", re.IGNORECASE
)


class Unusable(Exception):
    """The agent's answer cannot be used."""


def _word(given: Any) -> Any:
    return given.strip().lower().replace("_", "-").replace(" ", "-") if isinstance(given, str) else given


def _known(*words: str) -> BeforeValidator:
    return BeforeValidator(lambda given: _word(given) if _word(given) in words else None)


def _number(given: Any) -> int | None:
    """Returns an option's number, or None for anything else, so that a bad one does not fail the change."""
    return int(str(given)) if re.fullmatch(r"[1-9][0-9]{0,2}", str(given)) else None


def _or_none(given: Any, validate: Callable[[Any], Any]) -> Any:
    try:
        return validate(given)
    except ValidationError:
        return None


IfUsable = WrapValidator(_or_none)  # For an optional field, whose faults must not fail the whole answer.
Word = BeforeValidator(_word)
Filled = Annotated[str, Field(min_length=1)]
Script = Annotated[
    Filled,
    Field(max_length=MAX_SCRIPT_CHARS, pattern=r"^[^\x00]*$"),
    AfterValidator(lambda text: text.replace("\r\n", "\n")),
]


class Form(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, defer_build=True)


class ProofAnswer(Form):
    run: Script
    shows: Annotated[Filled, Field(max_length=MAX_SHOWS_CHARS)]

    @property
    def proof(self) -> Proof:
        return Proof(run=self.run, shows=self.shows)


class Answer(Form):
    block: ClassVar[str] = "result"

    @classmethod
    def read(cls, answer: object, clean: Callable[[str], str]) -> Self:
        """Validates an answer. `clean` redacts it first, so that no later clipping can leave half of a secret."""
        if answer is None:
            block = f"a well-formed `{cls.block}` block of at most {MAX_OUTPUT_BYTES >> 20} MiB"
            raise Unusable(f"The agent's reply does not end with {block}.")  # gate: no-answer
        try:
            return cls.model_validate(_tidy(answer, clean, depth=5))
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc'])) or 'answer'}: {e['msg']}" for e in error.errors()[:5])
            why = f"The agent's `{cls.block}` block is malformed. {'; '.join(faults)}"
            raise Unusable(why) from None  # gate: malformed-answer


def _tidy(value: object, clean: Callable[[str], str], depth: int) -> object:
    if isinstance(value, dict) and depth:
        return {key: _tidy(item, clean, depth - 1) for key, item in value.items() if item is not None}
    if isinstance(value, list) and depth:
        return [_tidy(item, clean, depth - 1) for item in value]
    return clean(value) if isinstance(value, str) else value


class ChangeAnswer(Answer):
    status: Annotated[Literal["completed", "rejected", "blocked", "setup"], Word]
    title: str = ""
    summary: str
    reason: Annotated[DeadEndReason | None, _known(*get_args(DeadEndReason))] = None
    option: Annotated[int | None, BeforeValidator(_number)] = None
    description: Annotated[str | None, IfUsable] = None
    proof_wrong: Annotated[str | None, IfUsable] = None
    notes: Annotated[str | None, IfUsable] = None
    commit_body: Annotated[str | None, IfUsable] = None
    tests: Annotated[Script | None, IfUsable] = None
    remaining: Annotated[str | None, IfUsable] = None

    @field_validator("proof_wrong", "tests", "commit_body", "remaining")
    @classmethod
    def _says_something(cls, text: str | None) -> str | None:
        """Drops "None" or "Not applicable", which models write in unused fields and which must not waive a proof."""
        return None if text and _FILLER.fullmatch(text.strip(" .\n")) else text

    @model_validator(mode="after")
    def _titled(self) -> Self:
        if self.status == "completed" and not self.title:
            raise ValueError("a completed change needs a title")
        return self


class ThreadReply(Form):
    thread: int
    reply: str


class ReworkAnswer(ChangeAnswer):
    replies: Annotated[list[ThreadReply] | None, IfUsable] = None
    pull_title: Annotated[str | None, IfUsable] = None


class FindingAnswer(Form):
    severity: Annotated[
        Severity, BeforeValidator(lambda given: given.strip().upper() if isinstance(given, str) else given)
    ]
    title: Filled
    body: str
    path: str | None = None
    line: int | None = None
    follow_up: bool = False
    replacement: Annotated[Annotated[str, StringConstraints(strip_whitespace=False)] | None, IfUsable] = None
    last_line: Annotated[int | None, IfUsable] = None
    proof: Annotated[ProofAnswer | None, IfUsable] = None


class ReviewAnswer(Answer):
    block: ClassVar[str] = "review"
    findings: list[FindingAnswer] = Field(max_length=MAX_FINDINGS)

    @model_validator(mode="before")
    @classmethod
    def _wrapped(cls, given: Any) -> Any:
        """Accepts a bare list. The fenced block is a list, but a CLI's structured output has to be an object."""
        return {"findings": given} if isinstance(given, list) else given


class TriageAnswer(Answer):
    category: Filled = Field(alias="class")
    route: Annotated[Literal["ready-fix", "needs-decision", "manual"], Word]
    plan: str
    reproduction: str = ""
    cause: str = ""
    size: Annotated[Literal["small", "medium", "large"] | None, _known("small", "medium", "large")] = None
    reproduced: bool | None = None
    proof: Annotated[ProofAnswer | None, IfUsable] = None
    changes_behaviour: bool | None = None
    options: list[Filled] = Field(default=[], max_length=3)
    recommend: int | None = None
    plan_file: str | None = None
    notes: Annotated[str | None, IfUsable] = None

    @model_validator(mode="after")
    def _real_recommendation(self) -> Self:
        if self.options and self.recommend not in (None, *range(1, len(self.options) + 1)):
            raise ValueError("`recommend` is not the number of an option")
        return self


class NotesAnswer(Answer):
    notes: Filled


class DiagnosisAnswer(Answer):
    summary: Filled
