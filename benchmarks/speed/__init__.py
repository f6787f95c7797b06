"""How fast the commands are, and how much memory they take, beside their peers."""
