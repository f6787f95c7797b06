"""The `triage-audit` command. Each command imports only what it uses, so that it starts at once."""

import gc
import logging
import sys
from pathlib import Path

import click

from triage_audit.cli import auditing, deciding, files, planning, reading, reviewing, starting
from triage_audit.errors import AuditError, safely


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    default="audit.toml",
    envvar="TRIAGE_AUDIT_CONFIG",
    show_default=True,
    help="The audit's settings.",
)
@click.version_option(package_name="triage-audit")
@click.pass_context
def cli(context: click.Context, config: Path) -> None:
    """Find out how many urgent inquiries your AI triage really catches.

    New here? Run `triage-audit demo`, then `triage-audit init` on your own data.
    """
    context.obj = config


for _module in (starting, auditing, reviewing, reading, deciding, planning, files):
    for _command in _module.commands:
        cli.add_command(_command)


def main() -> None:
    gc.set_threshold(100_000)  # imports make many objects and little garbage
    logging.raiseExceptions = False  # a closed pipe is no reason for a traceback
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        with safely():
            cli(prog_name="triage-audit")
    except AuditError as error:
        sys.exit(f"Error: {error}")
    finally:
        gc.freeze()  # spares a last collection of everything at exit
