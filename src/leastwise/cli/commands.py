"""The list of commands. Each imports its work only when it runs, so that help is quick."""

import click

from leastwise import __version__
from leastwise.cli.compare import compare
from leastwise.cli.contrast import contrast
from leastwise.cli.describe import describe
from leastwise.cli.export import export
from leastwise.cli.fit import fit
from leastwise.cli.many import each, rolling
from leastwise.cli.predict import predict
from leastwise.cli.score import score
from leastwise.cli.select import select
from leastwise.cli.show import show
from leastwise.cli.update import update


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_InOrder,
    commands=[
        fit,
        predict,
        score,
        show,
        export,
        describe,
        compare,
        select,
        contrast,
        update,
        each,
        rolling,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="leastwise %(version)s", help="Print the version.")
def app() -> None:
    """Multiple linear regression: accurate, fast, and one call at any size."""
