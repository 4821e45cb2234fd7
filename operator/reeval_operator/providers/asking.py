"""How to ask a model for one unstreamed JSON object, and where its words are in the response."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

from reeval_operator.providers.loose import Json, mappings, prose, text

if TYPE_CHECKING:
    from collections.abc import Callable

    from reeval_operator.contracts.attempt import Protocol

# Only Anthropic's protocol needs a limit, and thinking counts against it. Its SDK allows an unstreamed answer 21,333
# tokens. The second is for models and servers that refuse the first.
_TOKEN_LIMITS = (20_000, 4096)
_SCHEMA_FIELDS = re.compile(r"response_?(format|schema)|json_schema|output_config|text\.format", re.IGNORECASE)
_HEADERS = {"content-type": "application/json", "user-agent": "reeval"}


class Prompt(NamedTuple):
    instructions: str
    material: str
    schema: Json  # of the answer, in the part of JSON Schema that every provider enforces


class Form(NamedTuple):
    """One way to send a prompt."""

    target: str
    body: Json
    words: Callable[[Json], str]  # finds the model's words in a response, without its thinking
    headers: dict[str, str] = _HEADERS


def forms(protocol: Protocol, model: str, prompt: Prompt) -> list[Form]:
    """The best comes first. A name does not tell what a model or its server accepts, so the rest ask for less."""
    return {"anthropic": _anthropic, "openai": _openai, "gemini": _gemini}[protocol](model, prompt)


def blames_schema(error: str) -> bool:
    """Whether an error names a field that asks for structured output."""
    return bool(_SCHEMA_FIELDS.search(error))


def _anthropic(model: str, prompt: Prompt) -> list[Form]:
    body = {"model": model, "system": prompt.instructions, "messages": [{"role": "user", "content": prompt.material}]}
    structured = {"output_config": {"format": {"type": "json_schema", "schema": prompt.schema}}}
    headers = _HEADERS | {"anthropic-version": "2023-06-01"}  # the version that compatible servers know too
    return [
        Form("/v1/messages", body | {"max_tokens": limit} | extra, _messages_words, headers)
        for limit in _TOKEN_LIMITS
        for extra in (structured, {})
    ]


def _openai(model: str, prompt: Prompt) -> list[Form]:
    """Chat Completions comes first, as every compatible server has it. Some models answer only on Responses."""
    messages = [{"role": "system", "content": prompt.instructions}, {"role": "user", "content": prompt.material}]
    chat: Json = {"model": model, "messages": messages}
    responses: Json = {"model": model, "input": messages, "store": False}
    schema = {"name": "answer", "strict": True, "schema": prompt.schema}
    structured_chat = chat | {"response_format": {"type": "json_schema", "json_schema": schema}}
    structured_responses = responses | {"text": {"format": {"type": "json_schema", **schema}}}
    return [
        Form("/v1/chat/completions", structured_chat, _chat_words),
        Form("/v1/chat/completions", chat, _chat_words),
        Form("/v1/responses", structured_responses, _responses_words),
        Form("/v1/responses", responses, _responses_words),
    ]


def _gemini(model: str, prompt: Prompt) -> list[Form]:
    target = f"/v1beta/models/{quote(model, safe='@')}:generateContent"
    body: Json = {
        "systemInstruction": {"role": "user", "parts": [{"text": prompt.instructions}]},
        "contents": [{"role": "user", "parts": [{"text": prompt.material}]}],
    }
    config = {"responseMimeType": "application/json", "responseSchema": _gemini_schema(prompt.schema)}
    return [Form(target, body | {"generationConfig": config}, _gemini_words), Form(target, body, _gemini_words)]


def _gemini_schema(schema: Json) -> Json:
    """Gemini's dialect has its types in capitals, no `additionalProperties`, and sorts fields unless told an order."""
    own = {key: value for key, value in schema.items() if key != "additionalProperties"}
    own["type"] = schema["type"].upper()
    if fields := schema.get("properties"):
        own["properties"] = {name: _gemini_schema(field) for name, field in fields.items()}
        own["propertyOrdering"] = list(fields)
    return own


def _messages_words(response: Json) -> str:
    return prose(response, "content")


def _chat_words(response: Json) -> str:
    return "".join(prose(choice, "message", "content") for choice in mappings(response, "choices")[:1])


def _responses_words(response: Json) -> str:
    messages = [item for item in mappings(response, "output") if text(item, "type") == "message"]
    return "\n".join(prose(message, "content") for message in messages if text(message, "phase") != "commentary")


def _gemini_words(response: Json) -> str:
    parts = [part for first in mappings(response, "candidates")[:1] for part in mappings(first, "content", "parts")]
    return "".join(text(part, "text") for part in parts if not part.get("thought"))
