"""Text as it may be shown on a terminal."""
