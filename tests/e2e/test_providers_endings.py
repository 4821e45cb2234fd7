"""Compares of two arms that are alike but for a name, by which the provider picks one to fail."""

import pytest

from tests.support.agents import SAYS_HELLO, SEALED, Lab, ask
from tests.support.model_server import Fail, Say

SPEND_LIMIT = Fail(400, "You have reached your specified API usage limits. You will regain access on 2027-02-01.")
NO_QUOTA = Fail(429, "Quota exceeded for metric: generate_content_requests, limit: 0")
NO_CREDIT = Fail(429, code="insufficient_quota", inside=True)
RATE_LIMIT = Fail(429, "Rate limit reached. Please try again in 10s.", inside=True)

# Each of these agents exits 0 whatever it is told, so only the relay can know that the provider failed.
BODY = """'{"model": "'$REEVAL_MODEL'", "stream": true, "arm": "'$ARM'"}'"""
URLS = {
    "anthropic/claude-sonnet-5": "$ANTHROPIC_BASE_URL/v1/messages",
    "openai/gpt-5.5": "$OPENAI_BASE_URL/responses",
    "gemini/gemini-2.5-pro": '"$GOOGLE_GEMINI_BASE_URL/v1beta/models/$REEVAL_MODEL:streamGenerateContent?alt=sse"',
}
MESSAGES, RESPONSES, GEMINI = URLS
TO_SCRIPTS = {
    "spend-limit": (MESSAGES, SPEND_LIMIT, "KeyRefused"),
    "spend-cap": (MESSAGES, Fail(429, code="enforced_spend_limit_reached"), "KeyRefused"),
    "no-quota": (GEMINI, NO_QUOTA, "KeyRefused"),
    "no-credit": (RESPONSES, NO_CREDIT, "KeyRefused"),
    "bare-error": (GEMINI, Fail(503, inside="late"), "ProviderUnavailable"),
    "no-last-event": (RESPONSES, Say("bye", breaks="last"), "ProviderUnavailable"),
    "rate-limit": (RESPONSES, RATE_LIMIT, "ProviderThrottled"),
    "retry-delay": (GEMINI, Fail(429, details=[{"retryDelay": "10s"}]), "ProviderThrottled"),
}
TO_CLIS = {
    "claude-spend-limit": ("claude-code", SPEND_LIMIT, "KeyRefused"),
    "gemini-no-quota": ("gemini", NO_QUOTA, "KeyRefused"),
    "gemini-bare-error": ("gemini", Fail(503, inside="late"), "ProviderUnavailable"),
    "gemini-no-last-event": ("gemini", Say("bye", breaks="last"), "ProviderUnavailable"),
    "codex-no-credit": ("codex", NO_CREDIT, "KeyRefused"),
    "codex-rate-limit": ("codex", RATE_LIMIT, "ProviderThrottled"),
    "codex-policy": ("codex", Fail(400, code="invalid_prompt", inside=True), "fail"),
    "opencode-no-last-event": ("opencode", Say("bye", breaks="last"), "ProviderUnavailable"),
}


@pytest.fixture(scope="module")
def lab(release):
    with Lab(release) as lab:
        yield lab


def one_sided(lab, fault):
    return lab.model(lambda request: fault if "arm-unlucky" in request.text else Say("Well, hello"))


def compare(lab, harnesses, named, **spec):
    """The record, and how the unlucky arm's attempts ended on each harness."""
    run = lab.release.start(
        harnesses=harnesses,
        environments=[{"name": arm, "spec": SEALED | named(f"arm-{arm}")} for arm in ("lucky", "unlucky")],
        evals=[{"name": "eval", "compare": {"baseline": "lucky", "variants": ["unlucky"]}, "steps": SAYS_HELLO}],
        retries=0,
        **spec,
    )
    record, endings = run.wait(600).record, {}
    for attempt in record["attempts"]:
        harness, arm, *_ = attempt["cell"].split("/")
        ending = attempt.get("fault", {}).get("reason", attempt["outcome"])
        if arm == "unlucky":
            endings.setdefault(harness, set()).add(ending)
        else:  # a refused key also ends the attempts that wait for it
            assert ending == "pass" or (ending == "KeyRefused" and not attempt["tries"]), attempt
    return record, endings


def test_a_providers_faults_in_one_arm_never_read_as_made_it_worse(lab):
    harnesses = [
        lab.script(one_sided(lab, fault), f"curl -s {URLS[model]} -d {BODY}; true", id=name, model=model)
        for name, (model, fault, _) in TO_SCRIPTS.items()
    ]
    record, endings = compare(lab, harnesses, lambda name: {"env": [{"name": "ARM", "value": name}]}, concurrency=8)
    assert endings == {name: {reason} for name, (_, _, reason) in TO_SCRIPTS.items()}
    effects = [arm.get("effect") for arm in record["evals"][0]["arms"] if arm["name"] == "unlucky"]
    assert effects == ["can't tell yet"] * len(TO_SCRIPTS)


@pytest.mark.soak
def test_the_real_clis_are_blamed_for_a_policy_refusal_and_for_no_fault_of_the_providers(lab):
    lab.serve_npm()
    harnesses = [lab.harness(kind, one_sided(lab, fault), id=name) for name, (kind, fault, _) in TO_CLIS.items()]
    _, endings = compare(lab, harnesses, lambda name: {"rules": {"content": f"This is {name}."}}, runs=1, timeout="60s")
    assert endings == {name: {ending} for name, (_, _, ending) in TO_CLIS.items()}


def test_streams_that_a_client_gives_up_on_are_counted_against_the_budget(lab):
    model = lab.model(lambda _: Say("hello", pause=60))
    impatient = lab.script(model, f"for each in $(seq 40); do {ask(stream=True)} --max-time 0.5; done; echo hello")
    record = lab.start([impatient], budget={"tokens": 2000}).wait().record
    assert record["outcome"] == "incomplete" and "budget.tokens" in record["message"]
    (attempt,) = record["attempts"]
    assert 2 * 1101 <= sum(attempt["tokens"].values()) <= len(model.requests) * 1101 < 40 * 1101
