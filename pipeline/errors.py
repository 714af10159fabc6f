"""Expected failures. Each message names the cause and the cure, and is shown without a traceback."""


class PipelineError(Exception):
    """The run cannot go on."""


class UsageError(PipelineError):
    """The settings, the environment or the command line are wrong."""


class Outage(PipelineError):
    """GitHub, git or the machine failed in a way that may pass."""


class Unworkable(PipelineError):
    """This item cannot be worked on (it is gone, moved, or past a size limit). Others can."""
