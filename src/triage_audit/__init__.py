"""Audit an AI's triage of customer inquiries from a few blind labels a week."""
