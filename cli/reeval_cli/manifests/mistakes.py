"""Moved to reeval_operator.api.mistakes."""

from reeval_operator.api.mistakes import MOST_SHOWN, Mistake, Place, closest, did_you_mean, refuse

__all__ = ["MOST_SHOWN", "Mistake", "Place", "closest", "did_you_mean", "refuse"]
