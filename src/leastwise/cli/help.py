"""A command's help: its options under headings, and then examples."""

from collections.abc import Callable
from typing import Any

import click

from leastwise.options.declare import declared
from leastwise.options.reading import FileOptions

_HEADINGS = {
    "Columns and rows": "y x drop categorical where missing weights frequency",
    "Standard errors": "se cluster lags",
    "Held-out rows": "test cv time seed shuffle",
    "Penalties": "penalty alpha rule l1_ratio positive",
    "Gradient descent": "solver rate epochs start",
    "Reading the data": " ".join([*declared(FileOptions), "scheduler"]),
}


class _Explained(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = {
            each.name: (record[0].removeprefix(" / "), record[1])
            for each in self.get_params(ctx)
            if (record := each.get_help_record(ctx))
        }
        shared = {
            heading: [rows.pop(name) for name in names.split() if name in rows]
            for heading, names in _HEADINGS.items()
        }
        for heading, own in {"Options": [*rows.values()], **shared}.items():
            if own:
                with formatter.section(heading):
                    formatter.write_dl(own)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            for example in str(self.epilog).splitlines():
                formatter.write(f"  leastwise {self.name} {example}\n")


def command(*examples: str) -> Callable[[Callable[..., Any]], click.Command]:
    """Each example is what follows the command's name."""
    return click.command(cls=_Explained, epilog="\n".join(examples))
