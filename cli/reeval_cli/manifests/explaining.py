"""Moved to reeval_operator.api.explaining."""

from reeval_operator.api.explaining import dotted, explain

__all__ = ["dotted", "explain"]
