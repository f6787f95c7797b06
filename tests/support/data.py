"""Public labelled data, which is not part of the project. Tests that read it are extras."""

import os
from pathlib import Path

import pytest


def public(name):
    folder = os.environ.get("TRIAGE_AUDIT_TEST_DATA")
    if not folder:
        pytest.skip("TRIAGE_AUDIT_TEST_DATA does not name a folder of public data")
    return Path(folder, name)
