"""The commands. Each imports what it needs when it runs, so that an idle wake starts quickly."""

import typer

from pipeline.cli.action import action
from pipeline.cli.audit import audit
from pipeline.cli.demo import demo
from pipeline.cli.doctor import doctor
from pipeline.cli.eval import evaluate
from pipeline.cli.init import init
from pipeline.cli.rehearse import rehearse
from pipeline.cli.report import report
from pipeline.cli.run import run
from pipeline.cli.selftest import selftest
from pipeline.cli.sim import sim
from pipeline.cli.status import status

app = typer.Typer(
    help="Takes an approved issue to a reviewed, merged and deployed fix.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

app.command()(demo)
app.command()(run)
app.command()(status)
app.command()(audit)
app.command()(report)
app.command()(init)
app.command()(doctor)
app.command()(rehearse)
app.command("eval")(evaluate)
app.command()(selftest)
app.command()(sim)
app.command(hidden=True)(action)
