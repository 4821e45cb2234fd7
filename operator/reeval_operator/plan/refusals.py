"""What a plan must not ask for, found before any money is spent."""

from collections import Counter
from collections.abc import Iterator
from functools import cache

from reeval_operator import harnesses
from reeval_operator.api.run import Harness
from reeval_operator.api.sources import tidy
from reeval_operator.contracts.attempt import Protocol
from reeval_operator.errors import Invalid
from reeval_operator.plan import sources, steps, variables
from reeval_operator.plan.cells import Eval, Plan
from reeval_operator.plan.inherit import Environment
from reeval_operator.plan.sources import Pins


def check(plan: Plan) -> None:
    """Raises Invalid with every problem."""
    problems = [
        *(f'environment "{one.name}": {problem}' for one in plan.environments for problem in of_environment(one)),
        *(f'eval "{eval_.name}": {problem}' for eval_ in plan.evals for problem in _of_eval(eval_, plan.spec.verify)),
        *_of_budget(plan),
        *of_variables(plan, {}),
    ]
    if problems:
        raise Invalid("\n".join(dict.fromkeys(problems)))


def of_environment(environment: Environment) -> Iterator[str]:
    spec = environment.spec
    if any(source.case for source in (*spec.files, *spec.skills, *spec.plugins, *([spec.rules] if spec.rules else []))):
        yield "`case` sources belong to an eval's `files` and steps, as an environment is shared by all cases"
    if any(plugin.content is not None for plugin in spec.plugins):
        yield "a plugin is a directory, so it cannot be inline `content`"
    if spec.snapshot == "always" and spec.services:
        yield "`snapshot: always` would lose what setup does to `services`; use auto or never"


def of_variables(plan: Plan, pins: Pins) -> Iterator[str]:
    """Counts what variables would bring in, and expands nothing. Prompts in files count once they are in `pins`."""
    total = 0
    count = cache(lambda text: variables.uses([text]))
    for eval_ in plan.evals:
        if not eval_.variables:
            continue
        varies = any(
            sources.varies(path, eval_)
            for step in eval_.spec.steps
            for part in step.send_from or []
            for path in sources.paths_of(part)
        )
        in_files: Counter[str] = Counter()
        for place, case in enumerate(eval_.cases):
            # A path is expanded only once it is known to stay short.
            problem = steps.excess(eval_, case, Counter())
            if pins and not problem and (varies or not place):
                in_files = sum(map(count, steps.prompt_files(eval_, pins, case)), Counter())
            if problem := problem or steps.excess(eval_, case, in_files):
                yield f'eval "{eval_.name}": {problem}'
                break
            total += sum(variables.growth(used, case.vars or {}) for used in (steps.template(eval_).used, in_files))
    if total > variables.MOST_IN_RUN:
        yield (
            f"the variables of all cases add {total:,} characters to the run, and the limit is "
            f"{variables.MOST_IN_RUN:,}; use them fewer times, or split the run"
        )


def _of_eval(eval_: Eval, verify: bool) -> Iterator[str]:
    spec, gate = eval_.spec, eval_.gate
    if not spec.cases_from and any(source.case for _, source in sources.of_eval(spec)):
        yield "a `case` source needs `casesFrom`"
    if spec.cases_from and (spec.cases_from.case or spec.cases_from.content is not None):
        yield "`casesFrom` must be a directory: git, or with the CLI a local one"
    if spec.cases_from and spec.cases_from.optional:
        yield "`casesFrom` cannot be `optional`, as an eval with no cases would prove nothing"
    yield from _giveaways(eval_)
    if verify:
        return
    kinds = {step.choice for step in spec.steps}
    kinds |= {"limits.toolCalls" for step in spec.steps if step.limits and step.limits.tool_calls is not None}
    if "judge" in kinds and not eval_.judge:
        yield "a `judge` check needs a `judge` model, on the eval or the run"
    if spec.gate and not spec.compare and (gate.not_worse or gate.min_lift is not None):
        yield "`notWorse` and `minLift` need a `compare`"
    if eval_.stop_early and gate.min_lift is not None:
        yield "`stopEarly` stops as soon as the lift clears zero, too soon to show `minLift`; drop one of them"
    for cell in eval_.cells:
        assert cell.harness
        environment = cell.environment.spec
        refusal = harnesses.load(cell.harness.kind).refusal(
            plugins=bool(environment.plugins), effort=cell.harness.effort, checks=kinds
        )
        if refusal:
            yield f"cell {cell.key}: {refusal}"
        provider_of(cell.harness)


def _giveaways(eval_: Eval) -> Iterator[str]:
    spec = eval_.spec
    hidden = [file for step in spec.steps for file in step.place or []] + (spec.solution.files if spec.solution else [])
    for shown in spec.files:
        for secret in hidden:
            if shown.case and secret.case and not shown.glob:
                folder, path = tidy(shown.case), tidy(secret.case)
                if not folder or path.startswith(f"{folder}/"):
                    yield f"`files` gives the agent case:{shown.case}, which holds the hidden {path}; narrow it"


def provider_of(harness: Harness) -> tuple[Protocol, str] | None:
    return harnesses.load(harness.kind).provider(harness.model) if harness.api_key and harness.model else None


def _of_budget(plan: Plan) -> Iterator[str]:
    budget = plan.spec.budget
    if not budget or plan.spec.verify or not (budget.usd or budget.tokens):
        return
    for harness in plan.spec.harnesses:
        if not harness.api_key:
            yield f"budget: {harness.name} has no `apiKey`, so its tokens cannot be counted; drop `tokens` and `usd`"
    if budget.usd:
        from reeval_operator.providers import pricing

        models = [provider for harness in plan.spec.harnesses if (provider := provider_of(harness))]
        for protocol, model in models + [eval_.judge.provider for eval_ in plan.evals if eval_.judge]:
            if not pricing.is_priced(protocol, model):
                yield f"budget.usd: the price of {model} is not known; cap `tokens` instead"
