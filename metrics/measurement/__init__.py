"""From labels counted by stratum to figures with intervals."""
