import re
from pathlib import Path

import reeval_operator
from reeval_operator.contracts import faults

PACKAGE = Path(reeval_operator.__file__).parent
SOURCE = "\n".join(path.read_text() for path in PACKAGE.rglob("*.py") if path != Path(faults.__file__))


def test_every_reason_that_is_raised_has_a_row():
    raised = re.findall(r'(?:InfraError|Trouble|faults\.summary)\(\s*"([A-Z]\w+)"', SOURCE)
    assert len(raised) > 30 and not set(raised) - faults.RULES.keys()


def test_every_row_is_used():
    assert [reason for reason in faults.RULES if f'"{reason}"' not in SOURCE] == []
