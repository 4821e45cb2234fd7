"""Takes an attempt's steps in its pod: the turns, the checks and the judge."""
