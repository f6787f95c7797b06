"""The opened audit, its transaction, and what can be derived from the stored facts."""
