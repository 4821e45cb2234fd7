"""What the turns changed in the workspace."""
