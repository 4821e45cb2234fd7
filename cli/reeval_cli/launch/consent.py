"""Asks before a large run of imported evals. One folder can plan thousands of paid attempts that nobody has counted."""

import sys

import typer

from reeval_cli.manifests.draft import Draft
from reeval_cli.output.units import plural
from reeval_operator.errors import Invalid

MOST_UNASKED = 200  # attempts


def ask(draft: Draft) -> None:
    """Raises Invalid unless the run is small, calls no model, has a budget, or the user agrees to it."""
    plan, spec = draft.plan, draft.spec
    calls_a_model = spec.judge or any(harness.model for harness in spec.harnesses)
    if not (draft.is_imported and plan and plan.size > MOST_UNASKED and calls_a_model) or spec.budget:
        return
    size = f"{plural(plan.size, 'paid attempt')} in {plural(len(plan.evals), 'eval')}, with no budget"
    if not (sys.stdin.isatty() and sys.stderr.isatty() and typer.confirm(f"Start {size}?", err=True)):
        raise Invalid(
            f"nothing was started: this would be {size}. Add --yes to start them, narrow the run with --eval, "
            "--case or --runs, or name an EvalRun's file that has a `budget`. --dry-run shows the plan."
        )
