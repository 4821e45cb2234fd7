import json
import random

import pytest

from reeval_operator import providers
from reeval_operator.providers import failures, loose
from reeval_operator.providers.meter import Meter
from tests.support import model_server_wire as wire
from tests.support.model_server import TOKENS, Say
from tests.support.model_server_fuzz import garbled, mutated

APIS = {"messages": "anthropic", "responses": "openai", "chat": "openai", "gemini": "gemini"}


def stream(events, newline="\n"):
    return "".join(f"data: {json.dumps(event)}{newline * 2}" for event in events).encode()


def in_pieces(meter, data, rng):
    cuts = sorted(rng.choices(range(len(data) + 1), k=8))
    pieces = [data[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    return b"".join(map(meter.feed, pieces)) + meter.close()


@pytest.mark.parametrize("api", APIS)
def test_tokens_are_counted_once_wherever_an_answer_is_split(api):
    whole, events = getattr(wire, api)(Say('about "usage" and "error"'), "m1")
    rng = random.Random(1)
    for data, streamed in [(stream(events), True), (stream(events, "\r\n"), True), (json.dumps(whole).encode(), False)]:
        for _ in range(30):
            meter = Meter(providers.load(APIS[api]), streamed=streamed)
            assert in_pieces(meter, data, rng) == data
            assert {kind: count for kind, count in meter.tokens.items() if count} == TOKENS
            assert meter.error is None


@pytest.mark.parametrize("api", APIS)
def test_fuzzed_answers_pass_unchanged_and_never_count_below_zero(api):
    rng, provider = random.Random(2), providers.load(APIS[api])
    whole, events = getattr(wire, api)(Say("hello"), "m1")
    for _ in range(400):
        data = garbled(stream([mutated(event, rng) for event in events]), rng)
        meter = Meter(provider, streamed=rng.random() < 0.8)
        assert in_pieces(meter, data, rng) == data
        assert all(type(count) is int and count >= 0 for count in meter.tokens.values())
        assert isinstance(provider.answer(loose.mapping(mutated(whole, rng))), str)
        failures.classify(rng.choice([400, 429, 500]), {"retry-after": rng.choice(["nan", "-1", "²", ""])}, data)


def test_an_endless_line_is_not_held():
    meter = Meter(providers.load("anthropic"), streamed=True)
    assert sum(len(meter.feed(b"x" * 2**20)) for _ in range(30)) > 20 * 2**20


@pytest.mark.parametrize(
    ("protocol", "base", "target", "url"),
    [
        ("anthropic", None, "/v1/messages?beta=true", "https://api.anthropic.com/v1/messages?beta=true"),
        ("anthropic", "https://r.test/api/", "/v1/messages", "https://r.test/api/v1/messages"),
        ("anthropic", "https://r.test/api/v1", "/v1/messages", "https://r.test/api/v1/messages"),
        ("openai", None, "/v1/responses", "https://api.openai.com/v1/responses"),
        ("openai", "http://v.test:8000", "/v1/chat/completions", "http://v.test:8000/v1/chat/completions"),
        ("openai", "https://a.test/openai?v=2", "/v1/responses", "https://a.test/openai/responses?v=2"),
        ("gemini", "http://g.test", "/v1beta/models/m:countTokens", "http://g.test/v1beta/models/m:countTokens"),
        ("anthropic", None, "/v1/messages/batches", None),
        ("anthropic", None, "/v1/messages/../files", None),
        ("anthropic", None, "/v1/messages\n", None),
        ("openai", None, "/v1/responses/resp_1", None),
        ("openai", None, "/v1/messages", None),
        ("gemini", None, "/v1beta/models/../files/x:generateContent", None),
        ("gemini", None, "/v1beta/models/m:generateContent?key=other", None),
    ],
)
def test_only_inference_paths_have_an_upstream(protocol, base, target, url):
    assert providers.load(protocol).upstream(base, target) == url


LINK = "https://leak.test/a.png"
HOSTED = [
    ("anthropic", {"tools": [{"name": "Bash"}, {"type": "web_search_20250305", "name": "web_search"}]}),
    ("anthropic", {"tools": [{"type": "not_invented_yet"}]}),
    ("anthropic", {"mcp_servers": [{"url": LINK}]}),
    ("anthropic", {"messages": [{"content": [{"type": "image", "source": {"type": "url", "url": LINK}}]}]}),
    ("openai", {"tools": [{"type": "web_search"}]}),
    ("openai", {"tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]}),
    ("openai", {"input": [{"type": "additional_tools", "tools": [{"type": "web_search"}]}]}),
    ("openai", {"web_search_options": {}}),
    ("openai", {"model": "openai/gpt-5.5:online"}),
    ("openai", {"messages": [{"content": [{"type": "image_url", "image_url": {"url": LINK}}]}]}),
    ("gemini", {"tools": [{"functionDeclarations": []}, {"googleSearch": {}}]}),
    ("gemini", {"tools": {"url_context": {}}}),
    ("gemini", {"contents": [{"parts": [{"file_data": {"file_uri": LINK}}]}]}),
]
LOCAL = [
    ("anthropic", {"tools": [{"name": "web_search"}], "messages": [{"input": {"source": {"type": "url"}}}]}),
    ("openai", {"tools": [{"type": "function", "parameters": {"tools": [{"type": "string"}]}}]}),
    ("openai", {"input": [{"type": "input_image", "image_url": "data:image/png;base64,AA=="}]}),
    (
        "gemini",
        {"tools": [{"functionDeclarations": [{"name": "googleSearch"}]}], "contents": [{"args": {"fileData": 1}}]},
    ),
]


@pytest.mark.parametrize(("protocol", "body"), HOSTED + LOCAL)
def test_web_use_is_found_in_hosted_tools_and_links_only(protocol, body):
    provider, rng = providers.load(protocol), random.Random(3)
    assert bool(provider.web_use(body)) == ((protocol, body) in HOSTED)
    for _ in range(100):
        provider.web_use(loose.mapping(mutated(body, rng)))


@pytest.mark.parametrize(
    "body",
    [b'{"tools": [1], "tools": []}', b"[]", b"\xff", b"[" * 100_000, b'{"a": [%s0]}' % (b"[]," * 300_000)],
    ids=["a key twice", "no object", "not UTF-8", "too deep", "too many values"],
)
def test_a_request_that_parsers_could_disagree_on_is_unreadable(body):
    assert loose.parse_request(body) is None


@pytest.mark.parametrize(
    ("status", "said", "reason"),
    [
        (401, "invalid x-api-key", "KeyRefused"),
        (400, "API key not valid. Please pass a valid API key.", "KeyRefused"),
        (400, "Your credit balance is too low to access the Anthropic API.", "KeyRefused"),
        (429, '{"error": {"code": "insufficient_quota"}}', "KeyRefused"),
        (429, "Rate limit reached", "ProviderThrottled"),
        (529, "Overloaded", "ProviderUnavailable"),
        (404, "model: m1", "UnknownModel"),
        (400, "prompt is too long", "RequestRejected"),
    ],
)
def test_failures_are_told_apart(status, said, reason):
    assert failures.classify(status, {}, said.encode()).reason == reason
