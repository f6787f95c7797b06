"""What to announce, and its delivery to Slack."""
