"""The commands that draw a batch outside the weekly series."""

import click

from triage_audit.audit.draw import side_batches
from triage_audit.audit.state.opened_audit import Audit
from triage_audit.cli.audit_option import with_audit
from triage_audit.cli.options import count


@click.command("spot-check")
@click.option("--size", type=click.IntRange(1, 1000), default=50, show_default=True)
@with_audit
def spot_check(audit: Audit, size: int) -> None:
    name, drawn = side_batches.spot_check(audit, size)
    click.echo(
        f"Drew {name}: {count(drawn, 'item')}. Label them with `triage-audit review`, or with "
        "`export` and `import`. Then `status` and `report` show the 2×2 table."
    )


@click.command()
@click.option("--size", type=click.IntRange(1, 1000), default=20, show_default=True)
@with_audit
def calibrate(audit: Audit, size: int) -> None:
    name, drawn = side_batches.calibration_round(audit, size)
    click.echo(
        f"Drew {name}: {count(drawn, 'item')} for everyone. The report shows their agreement."
    )
