"""Pure statistics: sampling design, estimates, agreement and drift. No I/O."""
