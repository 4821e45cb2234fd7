"""A scripted reply in each provider's own form. Every answer counts the same tokens, so tests can add them up."""

import json
from dataclasses import dataclass, field
from uuid import uuid4

TOKENS = {"input": 100, "output": 20, "cacheRead": 1000}


@dataclass
class Say:
    text: str
    pause: float = 0  # between the first event of the stream and the rest
    breaks: str | None = None  # after the first event, "cut" drops the connection and "error" sends an error event
    model: str | None = None  # the model that answers, if it is not the one that was asked


@dataclass
class Call:
    tool: str
    arguments: dict | str  # a string is for one of Codex's free-form tools
    namespace: str | None = None
    id: str = field(default_factory=lambda: f"call_{uuid4().hex}")
    model: str | None = None


@dataclass
class Fail:
    status: int
    message: str = "scripted failure"
    headers: dict[str, str] = field(default_factory=dict)


def messages(reply: Say | Call, model: str) -> tuple[dict, list]:
    """Each of these returns the whole answer, and the same as a stream's events."""
    if isinstance(reply, Say):
        block, stop = {"type": "text", "text": reply.text}, "end_turn"
        empty, delta = block | {"text": ""}, {"type": "text_delta", "text": reply.text}
    else:
        block, stop = {"type": "tool_use", "id": reply.id, "name": reply.tool, "input": reply.arguments}, "tool_use"
        empty, delta = block | {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    usage = {"input_tokens": 100, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 0, "output_tokens": 1}
    head = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "model": model}
    return head | {"content": [block], "stop_reason": stop, "usage": usage | {"output_tokens": 20}}, [
        {"type": "message_start", "message": head | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 20}},
        {"type": "message_stop"},
    ]


def responses(reply: Say | Call, model: str) -> tuple[dict, list]:
    item = {"id": f"item_{uuid4().hex}", "status": "completed"}
    deltas = []
    if isinstance(reply, Say):
        item |= {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply.text}]}
        deltas = [{"type": "response.output_text.delta", "item_id": item["id"], "delta": reply.text}]
    elif isinstance(reply.arguments, str):
        item |= {"type": "custom_tool_call", "call_id": reply.id, "name": reply.tool, "input": reply.arguments}
    else:
        item |= {"type": "function_call", "call_id": reply.id, "name": reply.tool}
        item |= {"arguments": json.dumps(reply.arguments)} | ({"namespace": reply.namespace} if reply.namespace else {})
    head = {"id": f"resp_{uuid4().hex}", "object": "response", "created_at": 1, "model": model, "error": None}
    usage = {"input_tokens": 1100, "input_tokens_details": {"cached_tokens": 1000}, "output_tokens": 20}
    whole = head | {"output": [item], "usage": usage | {"total_tokens": 1120}}
    return whole, [
        {"type": "response.created", "response": head | {"usage": None}},
        {"type": "response.output_item.added", "output_index": 0, "item": item | ({"content": []} if deltas else {})},
        *deltas,
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]


def chat(reply: Say | Call, model: str) -> tuple[dict, list]:
    if isinstance(reply, Say):
        message, stop = {"role": "assistant", "content": reply.text}, "stop"
    else:
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        call = {"index": 0, "id": reply.id, "type": "function", "function": function}
        message, stop = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
    head = {"id": f"chatcmpl-{uuid4().hex}", "created": 1, "model": model}
    usage = {"prompt_tokens": 1100, "prompt_tokens_details": {"cached_tokens": 1000}, "completion_tokens": 20}
    return head | {"choices": [{"index": 0, "message": message, "finish_reason": stop}], "usage": usage}, [
        head | {"choices": [{"index": 0, "delta": message}]},
        head | {"choices": [{"index": 0, "delta": {}, "finish_reason": stop}]},
        head | {"choices": [], "usage": usage},  # sent only if the request asks
    ]


def gemini(reply: Say | Call, model: str) -> tuple[dict, list]:
    def chunk(part: dict, **more: object) -> dict:
        return {"candidates": [{"content": {"role": "model", "parts": [part]}, **more}], "modelVersion": model}

    usage = {"promptTokenCount": 1100, "cachedContentTokenCount": 1000}
    early = {"usageMetadata": usage}
    late = {"usageMetadata": usage | {"candidatesTokenCount": 15, "thoughtsTokenCount": 5, "totalTokenCount": 1120}}
    if isinstance(reply, Call):
        whole = chunk({"functionCall": {"name": reply.tool, "args": reply.arguments}}, finishReason="STOP") | late
        return whole, [whole]
    return chunk({"text": reply.text}, finishReason="STOP") | late, [
        chunk({"text": reply.text[:2]}) | early,
        chunk({"text": reply.text[2:]}, finishReason="STOP") | late,
    ]


def error(api: str, failure: Fail) -> dict:
    if api == "messages":
        kinds = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error", 529: "overloaded_error"}
        usual = "api_error" if failure.status >= 500 else "invalid_request_error"
        return {"type": "error", "error": {"type": kinds.get(failure.status, usual), "message": failure.message}}
    if api == "gemini":
        kinds = {400: "INVALID_ARGUMENT", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}
        status = kinds.get(failure.status, "UNAVAILABLE")
        return {"error": {"code": failure.status, "message": failure.message, "status": status}}
    codes = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}
    return {"error": {"message": failure.message, "type": "invalid_request_error", "code": codes.get(failure.status)}}


def error_event(api: str) -> dict:
    body = error(api, Fail(529 if api == "messages" else 503, "Overloaded"))
    return {"type": "response.failed", "response": body} if api == "responses" else body


def refused_key(api: str, key: str) -> Fail:
    if api == "gemini":
        return Fail(400, "API key not valid. Please pass a valid API key.")
    return Fail(401, "invalid x-api-key" if api == "messages" else f"Incorrect API key provided: {key}")
