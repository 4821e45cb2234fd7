"""Why attempts failed, what slowed the agents down, and what is wrong with the eval itself."""

from reeval_cli.analysis.failures import Cause, causes
from reeval_cli.analysis.grouping import Share
from reeval_operator.grading.telling import telling_line

__all__ = ["Cause", "Share", "causes", "telling_line"]
