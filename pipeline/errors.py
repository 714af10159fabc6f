"""Expected failures. Each message names the cause and the remedy, and is shown without a traceback."""

_FULL = ("No space left on device", "Disk quota exceeded", "No usable temporary directory", "Out of diskspace")


class PipelineError(Exception):
    """The run cannot continue."""


class UsageError(PipelineError):
    """The settings, the environment or the command line are wrong."""


class Outage(PipelineError):
    """GitHub, git or the machine failed in a way that may pass."""


class Unworkable(PipelineError):
    """This item cannot be worked on (it is gone, moved, or past a size limit). Others can."""


class Untried(PipelineError):
    """A probe of the selftest cannot tell whether its assumption holds. The message says why."""


def tells_of_full_disk(text: str) -> bool:
    """git and other programs say that only in words."""
    return any(words in text for words in _FULL)


def explained(error: Exception) -> str:
    """The error's text, with the remedy if the disk is full."""
    if tells_of_full_disk(str(error)) and not str(error).startswith("The disk is full."):
        return f"The disk is full. Free some space, or set TMPDIR to a folder on a larger disk. ({error})"
    return str(error)
