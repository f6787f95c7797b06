"""Audits of made-up weeks, to see what a budget of labels buys."""
