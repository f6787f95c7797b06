"""Which inquiries get a week's labels."""
