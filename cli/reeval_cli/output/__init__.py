"""Makes text safe for a terminal, lays it out and prints it."""
