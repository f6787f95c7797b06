"""Findings for people: the HTML report and the terminal."""
