"""The typed `audit.toml`."""

from triage_audit.config.loading import load
from triage_audit.config.schema import Classes, Config, Costs, Source

__all__ = ["Classes", "Config", "Costs", "Source", "load"]
