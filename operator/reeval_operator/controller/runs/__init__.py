"""Takes a frozen plan to its end: what starts next, and what becomes of each try."""
