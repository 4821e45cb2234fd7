"""Readies a drafted regrade for sending."""

from reeval_cli.manifests.draft import Draft, unset
from reeval_operator.api.mistakes import refuse
from reeval_operator.api.sources import Secret


def without_agents_keys(made: Draft) -> None:
    """No agent starts, so its key is neither asked for nor sent. Raises Invalid."""
    unused = Secret.model_validate({"secretRef": {"name": "unused", "key": "unused"}})
    harnesses = [one.model_copy(update={"api_key": one.api_key and unused}) for one in made.spec.harnesses]
    made.spec = made.spec.model_copy(update={"harnesses": harnesses})
    made.variables = [one for one in made.variables if (one.route[0], one.route[-1]) != ("harnesses", "apiKey")]
    refuse(unset(made.variables))
