"""Stand-ins for the hosted services. Each refuses, with a 400, a request that breaks one of its service's rules."""

import base64
import hashlib
import json
import re
from itertools import pairwise

from tests.support import ModelServer, Raw, Reply

KEY = "key-for-the-tests"


class Broken(Exception):
    pass


def rule(holds, complaint):
    if not holds:
        raise Broken(complaint)


def sign(*values):
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def error(status, **fields):
    return Raw([json.dumps({"error": fields}).encode()], "application/json", status)


def sse(events):
    return Raw([f"data: {json.dumps(event, ensure_ascii=False)}\n\n".encode() for event in events])


def halves(text):
    return [part for part in (text[: len(text) // 2], text[len(text) // 2 :]) if part]


def check_schema(schema):
    rule(schema.get("type") == "object" and "properties" in schema, "schema must be an object with properties")
    rule(not {"anyOf", "oneOf", "allOf", "$schema"} & set(schema), "schema has a union at the top level")


def check_image(data):
    rule(base64.b64decode(data, validate=True).startswith(b"\x89PNG"), "Could not process image")


class Service(ModelServer):
    """`broken` lists the complaints so far, and `served` the bodies that passed. A `Reply.finish` is the service's."""

    base = "/v1"
    key_header, key_form = "authorization", "Bearer {}"

    def __init__(self):
        super().__init__()
        self.broken, self.served = [], []

    def _answer(self, seen):
        self.requests.append(seen)
        if seen.headers.get(self.key_header) != self.key_form.format(KEY):
            return error(401, message="invalid key")
        if seen.method == "GET":
            return Raw([b'{"data": []}'], "application/json")
        try:
            self.enforce(seen, seen.body)
        except Broken as complaint:
            self.broken.append(str(complaint))
            return error(400, type="invalid_request_error", message=str(complaint))
        self.served.append(seen.body)
        reply = self._script.popleft() if self._script else self.fallback
        reply = Reply(reply) if isinstance(reply, str) else reply
        return sse(self.events(reply, seen.body)) if isinstance(reply, Reply) else reply


class Anthropic(Service):
    """claude-haiku-4-5 takes a budget. Later models always think, and bind each thought to all that came before it."""

    key_header, key_form = "x-api-key", "{}"
    refusal, length = "refusal", "max_tokens"

    def enforce(self, seen, body):
        rule(seen.path == f"{self.base}/messages" and seen.headers["anthropic-version"], "no such route")
        known = "model system messages tools stream max_tokens temperature stop_sequences thinking output_config"
        rule(set(body) <= set(known.split()) and 0 < body["max_tokens"] <= 64_000, "extra inputs, or max_tokens")
        rule(seen.data.count(b'"cache_control"') <= 4, "A maximum of 4 blocks with cache_control may be provided")
        turns = body["messages"]
        rule([one["role"] for one in turns] == ["user", "assistant"] * (len(turns) // 2) + ["user"], "bad roles")
        for tool in body.get("tools", ()):
            check_schema(tool["input_schema"])
        ids = [block["id"] for turn in turns for block in turn["content"] if block["type"] == "tool_use"]
        rule(len(ids) == len(set(ids)) and all(re.fullmatch(r"[\w-]+", one) for one in ids), "bad tool_use ids")
        rule(not ids or body.get("tools"), "tool_use blocks need `tools`")
        for before, turn in pairwise([{"content": []}, *turns]):
            asked = [block["id"] for block in before["content"] if block["type"] == "tool_use"]
            rule([block.get("tool_use_id") for block in turn["content"][: len(asked)]] == asked, "results go first")
            self.check_blocks(turn["content"])
        self.check_thinking(body, body.get("thinking", {}))

    def check_blocks(self, blocks):
        rule(blocks, "content must be non-empty")
        for block in blocks:
            rule(block["type"] != "text" or block["text"].strip(), "text content blocks must be non-empty")
            if block["type"] == "image":
                check_image(block["source"]["data"])
            if isinstance(block.get("content"), list):
                self.check_blocks(block["content"])

    def check_thinking(self, body, thinking):
        if "haiku-4-5" not in body["model"]:
            rule(thinking.get("type", "adaptive") == "adaptive" and "temperature" not in body, "not for this model")
        elif thinking.get("type") == "enabled":
            rule(1024 <= thinking["budget_tokens"] < body["max_tokens"] and "temperature" not in body, "bad budget")
        else:
            rule(thinking.get("type") != "adaptive" and "output_config" not in body, "not for this model")
        for index, turn in enumerate(body["messages"]):
            for block in turn["content"]:
                if block["type"] == "thinking":
                    wanted = {"type": "thinking", "thinking": block["thinking"]}
                    wanted["signature"] = self.signature(body, index, block["thinking"])
                    rule(block == wanted == turn["content"][0], "Invalid `signature` in `thinking` block")

    def signature(self, body, index, thought):
        prefix = json.dumps([body.get("system"), body.get("tools"), body["messages"][:index]])
        return sign(thought, prefix.replace(', "cache_control": {"type": "ephemeral"}', ""))

    def events(self, reply, body):
        blocks = []
        if reply.reasoning:
            deltas = [{"type": "thinking_delta", "thinking": part} for part in halves(reply.reasoning)]
            signature = self.signature(body, len(body["messages"]), reply.reasoning)
            deltas.append({"type": "signature_delta", "signature": signature})
            blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
        if reply.text:
            blocks.append(
                ({"type": "text", "text": ""}, [{"type": "text_delta", "text": t} for t in halves(reply.text)])
            )
        for one in reply.calls:
            deltas = [{"type": "input_json_delta", "partial_json": part} for part in halves(json.dumps(one.arguments))]
            blocks.append(({"type": "tool_use", "id": "toolu_1", "name": one.name, "input": {}}, deltas))
        usage = {"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 1}
        yield {"type": "message_start", "message": {"id": "msg_1", "content": [], "usage": usage}}
        for index, (head, deltas) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": head}
            yield {"type": "ping"}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        if reply.error:
            yield {"type": "error", "error": {"type": "overloaded_error", "message": reply.error}}
        elif not reply.cut:
            reason = reply.finish if reply.finish != "stop" else "tool_use" if reply.calls else "end_turn"
            yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 20}}
            yield {"type": "message_stop"}


class MimoAnthropic(Anthropic):
    base = "/anthropic/v1"

    def check_thinking(self, body, thinking):
        rule(thinking.get("type") in (None, "enabled", "disabled"), "Param Incorrect")
        for turn in body["messages"]:
            if any(block["type"] == "tool_use" for block in turn["content"]):
                rule(turn["content"][0].get("thinking"), "The reasoning_content must be passed back to the API.")

    def signature(self, body, index, thought):
        return ""


class Mimo(Service):
    refusal, length = "content_filter", "length"

    def enforce(self, seen, body):
        rule(seen.path == "/v1/chat/completions" and "max_tokens" not in body, "Param Incorrect")
        rule(body.get("thinking", {}).get("type") in (None, "enabled", "disabled"), "Param Incorrect")
        waiting = []
        for message in body["messages"]:
            if message["role"] == "tool":
                rule(message["tool_call_id"] == waiting.pop(0) and isinstance(message["content"], str), "bad result")
                continue
            rule(not waiting, "a call has no result")
            waiting = [one["id"] for one in message.get("tool_calls", ())]
            rule(not waiting or message.get("reasoning_content"), "The reasoning_content must be passed back.")
            for part in message["content"] if isinstance(message["content"], list) else ():
                if part["type"] == "image_url":
                    check_image(part["image_url"]["url"].removeprefix("data:image/png;base64,"))

    def events(self, reply, body):
        deltas = [{"reasoning_content": part} for part in halves(reply.reasoning)]
        deltas += [{"content": part} for part in halves(reply.text)]
        for index, one in enumerate(reply.calls):
            deltas.append({"tool_calls": [{"index": index, "id": f"call_{index}", "function": {"name": one.name}}]})
            for part in halves(json.dumps(one.arguments)):
                deltas.append({"tool_calls": [{"index": index, "function": {"arguments": part}}]})
        yield from ({"choices": [{"delta": delta}]} for delta in deltas)
        if reply.error:
            yield {"error": {"message": reply.error}}
        elif not reply.cut:
            usage = {"prompt_tokens": 100, "completion_tokens": 20, "prompt_tokens_details": {"cached_tokens": 60}}
            yield {"choices": [{"delta": {}, "finish_reason": reply.finish}], "usage": usage}


class OpenAI(Service):
    refusal, length = "content_filter", "max_output_tokens"

    def enforce(self, seen, body):
        known = "model instructions input tools stream store prompt_cache_key max_output_tokens temperature"
        rule(seen.path == "/v1/responses" and set(body) <= {*known.split(), "include", "reasoning"}, "unknown field")
        rule(body["store"] is False and body.get("max_output_tokens", 16) >= 16, "bad value")
        refused = {"reasoning", "include"} if body["model"].startswith("gpt-4") else {"temperature"}
        rule(not refused & set(body), "Unsupported parameter")
        rule(body["model"] != "o3" or body.get("reasoning", {}).get("effort") not in ("none", "minimal"), "bad value")
        for tool in body.get("tools", ()):
            rule(tool["strict"] is False, "in a strict schema, every property is required")
            check_schema(tool["parameters"])
        items = body["input"]
        calls, results = (
            [item["call_id"] for item in items if item.get("type") == kind]
            for kind in ("function_call", "function_call_output")
        )
        rule(calls == results and len(set(calls)) == len(calls), "No tool output found for function call")
        for item, after in pairwise([*items, {}]):
            if item.get("type") == "reasoning":
                rule(item["encrypted_content"] == sign(item["summary"]), "The encrypted content could not be verified")
                rule(after.get("type") == "function_call" or after.get("role") == "assistant", "no following item")
            parts = item.get("content", item.get("output"))
            for part in parts if isinstance(parts, list) else ():
                if part["type"] != "input_text":
                    check_image(part["image_url"].removeprefix("data:image/png;base64,"))

    def events(self, reply, body):
        if reply.reasoning:
            yield from ({"type": "response.reasoning_summary_text.delta", "delta": t} for t in halves(reply.reasoning))
            summary = [{"type": "summary_text", "text": reply.reasoning}]
            item = {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": sign(summary)}
            yield {"type": "response.output_item.added", "item": item | {"encrypted_content": "incomplete"}}
            yield {"type": "response.output_item.done", "item": item}
        if reply.text:
            yield from ({"type": "response.output_text.delta", "delta": part} for part in halves(reply.text))
            yield {"type": "response.output_item.done", "item": {"type": "message", "phase": "commentary"}}
        for one in reply.calls:
            item = {"type": "function_call", "id": "fc_1", "name": one.name, "arguments": json.dumps(one.arguments)}
            yield {"type": "response.function_call_arguments.delta", "delta": item["arguments"]}
            yield {"type": "response.output_item.done", "item": item}
        usage = {"input_tokens": 100, "output_tokens": 20, "input_tokens_details": {"cached_tokens": 60}}
        if reply.error:
            yield {"type": "response.failed", "response": {"error": {"code": "server_error", "message": reply.error}}}
        elif reply.finish != "stop":
            details = {"reason": reply.finish}
            yield {"type": "response.incomplete", "response": {"usage": usage, "incomplete_details": details}}
        elif not reply.cut:
            yield {"type": "response.completed", "response": {"usage": usage, "error": None}}


class Google(Service):
    base = "/v1beta"
    key_header, key_form = "x-goog-api-key", "{}"
    refusal, length = "SAFETY", "MAX_TOKENS"

    def enforce(self, seen, body):
        found = re.fullmatch(r"/v1beta/models/([\w.-]+):streamGenerateContent\?alt=sse", seen.target)
        rule(found and set(body) <= {"systemInstruction", "contents", "tools", "generationConfig"}, "unknown name")
        is_old, config = "2.5" in found[1], body["generationConfig"].get("thinkingConfig", {})
        rule(("thinkingLevel" if is_old else "thinkingBudget") not in config, "not for this model")
        rule("pro" not in found[1] or config.get("thinkingBudget", 128) >= 128, "budget 0 is invalid")
        rule("pro" not in found[1] or config.get("thinkingLevel") != "minimal", "the level is not supported")
        for tool in body.get("tools", [{}])[0].get("functionDeclarations", ()):
            rule("parameters" not in tool, "Unknown name additionalProperties")
            check_schema(tool["parametersJsonSchema"])
        rule(body["contents"][0]["role"] == body["contents"][-1]["role"] == "user", "bad roles")
        for before, turn in pairwise([{"parts": []}, *body["contents"]]):
            rule(turn["parts"], "contents.parts must not be empty")
            calls = [part for part in before["parts"] if "functionCall" in part]
            asked = [(part["functionCall"].get("id"), part["functionCall"]["name"]) for part in calls]
            results = [part["functionResponse"] for part in turn["parts"] if "functionResponse" in part]
            rule([(one.get("id"), one["name"]) for one in results] == asked, "one response for each call")
            rule(all((id is None) == is_old for id, _ in asked), "calls have ids from Gemini 3 on, and not before")
            if calls and not is_old:
                valid = (sign(asked[0][1]), "skip_thought_signature_validator")
                rule(calls[0].get("thoughtSignature") in valid, "Function call is missing a thought_signature")
            for part in turn["parts"]:
                rule(part.get("text") != "" or "thoughtSignature" in part, "empty text parameter")
                if "inlineData" in part:
                    check_image(part["inlineData"]["data"])

    def events(self, reply, body):
        parts = [{"text": part, "thought": True} for part in halves(reply.reasoning)]
        parts += [{"text": part} for part in halves(reply.text)]
        for index, one in enumerate(reply.calls):
            signed = {} if index else {"thoughtSignature": sign(one.name)}
            parts.append({"functionCall": {"name": one.name, "args": one.arguments}, **signed})
        yield from ({"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts)
        if reply.error:
            yield {"error": {"code": 503, "message": reply.error, "status": "UNAVAILABLE"}}
        elif not reply.cut:
            last = {"text": ""} if reply.calls else {"text": "", "thoughtSignature": sign(reply.text)}
            usage = {"promptTokenCount": 100, "cachedContentTokenCount": 60, "candidatesTokenCount": 20}
            candidate = {"content": {"parts": [last]}, "finishReason": reply.finish.upper()}
            yield {"candidates": [candidate], "usageMetadata": usage}


SERVICES = {"anthropic": Anthropic, "mimo-anthropic": MimoAnthropic, "mimo": Mimo, "openai": OpenAI, "google": Google}
