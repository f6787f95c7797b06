"""How likely an inquiry that was not flagged is a miss. A ranking only steers labels."""
