"""`python -m triage_audit.json_schema` prints the schema of every `--json` output."""

import json
from dataclasses import dataclass

from pydantic import TypeAdapter

from triage_audit.audit.results.comparison import Comparison
from triage_audit.audit.results.findings import Findings
from triage_audit.audit.results.labelled_table import TableAgreement, TableScore
from triage_audit.audit.results.status import Status
from triage_audit.metrics.simulation.outlook import Outlook


@dataclass
class Outputs:
    """What each command prints with --json."""

    status: Status
    report: Findings
    compare: Comparison
    score: TableScore
    agree: TableAgreement
    simulate: Outlook


if __name__ == "__main__":
    print(json.dumps(TypeAdapter(Outputs).json_schema(), indent=1))
