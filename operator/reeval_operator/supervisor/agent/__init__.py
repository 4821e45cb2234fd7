"""Drives the harness, and records what it does."""
