"""The recall alarm, and hints that need no labels."""
