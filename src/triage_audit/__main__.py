"""`python -m triage_audit`."""

from triage_audit.cli import main

main()
