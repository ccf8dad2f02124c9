"""The group of commands. Each imports its library function only when it runs, and returns the exit status."""

from __future__ import annotations

import io
from collections.abc import Sequence
from importlib import import_module

import click

from tosa_verify import blas
from tosa_verify.cli import INTERRUPTED
from tosa_verify.cli.console import complain, tell_usage
from tosa_verify.cli.invocation import Invocation
from tosa_verify.errors import InputError
from tosa_verify.workers import OUT_OF_MEMORY, is_out_of_memory, keeping_partial_results

_COMMANDS = ["audit", "check", "mutate", "prove", "replay", "run", "validate"]


class _Commands(click.Group):
    """Each command is in the module of its name, which is imported only when it is needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return (
            getattr(import_module(f"tosa_verify.cli.{cmd_name}"), cmd_name) if cmd_name in _COMMANDS else None
        )


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="tosa-verify", message="%(package)s %(version)s")
@click.pass_context
def app(context: click.Context) -> None:
    """Proves TOSA compiler rewrites right, or shows the smallest input on which they are wrong.

    \b
    Exit status:
      0  all is as expected
      1  refuted, or proved where a refutation was expected
      2  invalid, vacuous, unreadable input or wrong usage
      3  unknown or unsupported
    """
    if context.invoked_subcommand not in ("run", "replay"):
        blas.start_with_one_thread()


def invoke(arguments: Sequence[str]) -> int:
    invocation = Invocation(app, arguments)
    try:
        with invocation.reporting_errors(), keeping_partial_results():
            return int(app.main(arguments, "tosa-verify", standalone_mode=False, obj=invocation))
    except click.Abort:
        return INTERRUPTED
    except click.ClickException as error:
        message = io.StringIO()
        error.show(message)
        tell_usage(message.getvalue())
        return 2
    except InputError as error:
        complain(error)
        return 2
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        complain(InputError(OUT_OF_MEMORY))
        return 2
