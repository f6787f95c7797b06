"""Inquiries' text as reviewers and the ranking read it: markup, quotes, masking and passages."""
