"""The commands and their arguments. Each imports what it needs when it runs, so that it starts quickly."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from pipeline.errors import UsageError
from pipeline.settings.clis import CliName

MAX_DAYS = 3650

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


app = typer.Typer(
    help="Takes an approved issue to a reviewed, merged and deployed fix.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        typer.echo(f"pipeline {metadata.version('patch-pipeline')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


@app.command()
def demo(
    agent: Annotated[
        CliName | None,
        typer.Option(case_sensitive=False, help="A real agent, in the sandbox. It needs its key and costs money."),
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The real agent's model.")] = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="A gateway in place of the vendor's API.")] = None,
    brief: Annotated[bool, typer.Option("--brief", help="One line for each event, without texts and diffs.")] = False,
) -> None:
    """Watch a bug report become a deployed fix, on a simulated GitHub. Needs no key and no network."""
    from pipeline.tools.rehearsal import story

    story.demo(agent, model, base_url, brief)


@app.command()
def run(
    number: Annotated[str | None, typer.Argument(help="An issue or a pull request. Default: the whole queue.")] = None,
    stage: Annotated[str | None, typer.Option(help="Only this stage: a name under actions/.")] = None,
    focus: Annotated[str, typer.Option(help="What the reviewer should look at most.")] = "",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the next step and write nothing.")] = False,
    no_wait: Annotated[bool, typer.Option("--no-wait", help="Never wait for a workflow.")] = False,
    as_json: AsJson = False,
) -> None:
    """Perform every due step, until the pipeline has to wait for a person or for CI."""
    from pipeline.cli.run import run_and_print

    raise typer.Exit(run_and_print(number, stage, focus, dry_run, no_wait, as_json))


@app.command()
def status(
    number: Annotated[str | None, typer.Argument(help="An issue or a pull request. Default: the whole queue.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show the queue, who has to act on each item, and what to type. Writes nothing."""
    from pipeline.tools.status import command

    command.status(number, as_json)


@app.command()
def audit(
    number: Annotated[str, typer.Argument(help="A merged pull request, or its issue.")],
    as_json: AsJson = False,
) -> None:
    """Show the chain from an issue to its deploy, or name the gap in it. Writes nothing."""
    from pipeline.tools.audit import command

    raise typer.Exit(command.audit(number, as_json))


@app.command()
def report(
    since: Annotated[int, typer.Option(metavar="DAYS", min=1, max=MAX_DAYS, help="How far to look back.")] = 7,
    as_json: AsJson = False,
) -> None:
    """Show what was merged, closed and reverted, what waits for you, and what it cost. Writes nothing."""
    from pipeline.tools.report import command

    command.report(since, as_json)


@app.command()
def init(
    action: Annotated[
        str | None,
        typer.Option(
            metavar="OWNER/REPO@TAG",
            help="Where the actions are: a tag, or a commit's SHA. Default: what this program was installed from.",
        ),
    ] = None,
    auth: Annotated[
        Literal["github-token", "app", "pat"] | None,
        typer.Option(
            case_sensitive=False, help="Whose token writes. Default: as before, or a new App; with --yes, github-token."
        ),
    ] = None,
    identity: Annotated[
        str | None, typer.Option(metavar="NAME", help="The App's name, or the login of the token's owner.")
    ] = None,
    writer: Annotated[
        CliName | None,
        typer.Option(case_sensitive=False, help="The agent that fixes. Default: by your keys, or claude."),
    ] = None,
    reviewer: Annotated[
        CliName | None,
        typer.Option(case_sensitive=False, help="The agent that reviews. Default: by your keys, or codex."),
    ] = None,
    expanded: Annotated[
        bool | None,
        typer.Option(help="Also write the workflows that pipeline.yml calls, to edit them. Default: as before."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing, and set up only files and labels.")] = False,
    offline: Annotated[bool, typer.Option("--offline", help="Write only files. Needs no token.")] = False,
) -> None:
    """Set up the repository that you are in. Running it again keeps your edits."""
    from pipeline.tools.onboarding.choices import Choices
    from pipeline.tools.onboarding.init import set_up
    from pipeline.tools.onboarding.render import Auth

    choices = Choices(action, Auth(auth) if auth else None, identity, expanded, writer, reviewer)
    set_up(choices, yes=yes, offline=offline)


@app.command()
def doctor(
    run: Annotated[
        bool, typer.Option("--run", help="Also run `setup` and `fix.verify` in the sandbox, with no model.")
    ] = False,
) -> None:
    """Check the settings, the workflows and the repository, and say how to fix each fault."""
    if run:
        from pipeline.tools.rehearsal.trial import examine_and_run

        raise typer.Exit(examine_and_run())
    from pipeline.tools.onboarding.doctor import examine_and_print

    raise typer.Exit(examine_and_print())


@app.command()
def rehearse(
    number: Annotated[str | None, typer.Argument(help="An issue to read from GitHub. Default: one you type.")] = None,
    title: Annotated[str | None, typer.Option(help="The issue's title. Default: you are asked.")] = None,
    body: Annotated[str | None, typer.Option(help="The issue's text.")] = None,
    ship: Annotated[
        bool | None, typer.Option("--ship/--no-ship", help="Ship on the simulator, or stop before. Asks nothing.")
    ] = None,
    patch: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new file for the patch. Default: a temporary one.")
    ] = None,
) -> None:
    """Try one issue with your checkout and agents, on a simulated GitHub. Changes nothing of yours."""
    from pipeline.tools.rehearsal import command

    if number is not None and (title or body):
        raise UsageError("Give an issue's number, or --title and --body, but not both.")
    raise typer.Exit(command.rehearse(number, title, body, ship, patch))


@app.command("eval")
def evaluate(
    last: Annotated[int, typer.Option(metavar="N", help="How many past fixes to try, newest first.")] = 10,
    budget: Annotated[
        float | None, typer.Option(metavar="USD", help="Stop at this cost, that of earlier runs included.")
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start again, and ignore earlier runs.")] = False,
    as_json: AsJson = False,
) -> None:
    """Score your agents on this checkout's own past fixes. Changes nothing of yours, and can be resumed."""
    from pipeline.tools.evaluation import run

    run.evaluate(last, budget, fresh, as_json)


@app.command()
def selftest(
    scratch: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="An unused repository, which is written to.")
    ] = None,
    only: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Try only these assumptions.")] = None,
    wait: Annotated[int, typer.Option(metavar="SECONDS", min=0, max=3600, help="Time to wait for a runner.")] = 60,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where the recording goes. Default: a temporary folder.")
    ] = None,
    replay: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Play a recording back, with no token and no network.")
    ] = None,
    install: Annotated[
        bool, typer.Option("--install", help="Take an issue through the workflows of init, and add the selftest's.")
    ] = False,
    action: Annotated[
        str | None, typer.Option(metavar="OWNER/REPO@TAG", help="For --install: the release to run, as for init.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Try what the pipeline assumes of GitHub, on a scratch repository, and clean up. Needs no model key."""
    from pipeline.tools.selftest import command

    if replay and (scratch or only or record or install or action):
        raise UsageError("--replay plays back what was recorded. Give it alone, or with --json.")
    if (install and only) or (action and not install):
        raise UsageError("--install cannot go with --only, and --action goes only with --install. Leave one out.")
    if install:
        raise typer.Exit(command.install(scratch, action, wait, record, as_json))
    if replay:
        raise typer.Exit(command.replay(replay, as_json))
    raise typer.Exit(command.run(scratch, only or (), wait, record, as_json))


@app.command()
def sim(
    repo: Annotated[str, typer.Option(metavar="OWNER/NAME", help="The name to serve it under.")],
    source: Annotated[Path, typer.Option("--from", metavar="DIR", help="The git repository to copy.")],
    rate_limits: Annotated[bool, typer.Option(help="Enforce the rate limits of GITHUB_TOKEN.")] = False,
) -> None:
    """Serve a copy of a git repository as a local GitHub, until ended."""
    from pipeline.tools.sim import serve

    serve(repo, source, rate_limits)
