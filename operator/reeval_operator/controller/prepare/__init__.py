"""From an EvalRun to its frozen plan: names looked up, sources fetched and pinned."""
