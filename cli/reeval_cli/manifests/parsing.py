"""Moved to reeval_operator.api.parsing."""

from reeval_operator.api.parsing import DEEPEST, LARGEST, Document, Route, parse, shown

__all__ = ["DEEPEST", "LARGEST", "Document", "Route", "parse", "shown"]
