"""Reads, compares and writes the files of a checkout."""

import difflib
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import UsageError


@dataclass(frozen=True)
class Change:
    path: str
    old: str | None
    new: str | None  # None if the file is to be deleted.
    withheld: str = ""  # A diff from `new` to what `init` would write, had the file no edits.

    @property
    def diff(self) -> str:
        return diff(self.path, self.old or "", self.new or "")


def read_text(root: Path, path: str) -> str | None:
    """Return the file's text with its own line ends, or None if there is no such file."""
    try:
        return (root / path).read_bytes().decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}. Fix that, and try again.") from None


def write(root: Path, change: Change) -> None:
    """Apply the change. The text goes through a second file, so that a full disk leaves the old one whole."""
    target = (root / change.path).resolve()
    draft = target.with_name(f".{target.name}.new")
    try:
        if change.new is None:
            (root / change.path).unlink()
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(change.new.encode())
        draft.replace(target)
    except OSError as error:
        raise UsageError(f"{change.path} cannot be written: {error.strerror}. Fix that, and try again.") from None


def lines(text: str) -> list[str]:
    return text.removeprefix("\ufeff").splitlines()


def diff(path: str, old: str, new: str) -> str:
    return "\n".join(difflib.unified_diff(lines(old), lines(new), f"a/{path}", f"b/{path}", lineterm=""))
