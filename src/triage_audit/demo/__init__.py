"""The demo: made-up inquiries, a made-up model and simulated reviewers."""
