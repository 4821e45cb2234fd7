"""What people are told about a run: its record, its status and its Events."""
