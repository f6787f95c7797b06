"""The use cases: draw, assign, record labels, evaluate and announce."""
