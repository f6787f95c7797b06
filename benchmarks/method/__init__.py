"""The statistical benchmark. Run `python -m benchmarks.method --help` from the checkout."""
