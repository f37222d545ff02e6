"""Conversations: their records as JSON, their messages in OpenAI's form, and their text."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import msgspec

from tokwright.core.errors import TokwrightError, blame
from tokwright.core.ragged import Array
from tokwright.corpus.documents import Documents

CHAT_FIELDS = ("messages", "conversations", "conversation")
"""Where a record holds its chat, unless `--text-field` says."""
BESIDE_A_CHAT = ("tools", "system")
"""The other fields of a record that belong to its chat."""

_CHAT_AS_A_STRING = re.compile(r"""\s*\[\s*\{\s*["'](role|content|from|value)["']\s*:""")
_SHAREGPT_ROLES = {
    **dict.fromkeys(("human", "user"), "user"),
    **dict.fromkeys(("gpt", "chatgpt", "bing", "bard", "model", "assistant"), "assistant"),
    **dict.fromkeys(("observation", "function_response", "tool"), "tool"),
    "system": "system",
}
_REASONING = ("reasoning_content", "reasoning", "thinking")
_decode = msgspec.json.Decoder().decode

Message = dict[str, Any]


class AsWritten(dict[str, Any]):
    """An object that a table stored as JSON, so that any null in it was meant."""


class Conversation(NamedTuple):
    """What `apply_chat_template` takes."""

    messages: list[Message]
    tools: list[Any] | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Chats(Documents):
    """Conversations, each as its record's JSON, which is parsed where the work is done.

    Its strings are not text to measure: `conversations` and `message_texts` give that.
    """

    field: str
    """The key of the messages in each record."""
    source: str
    """The file and what it counts in, as in `chat.jsonl: line`."""
    records: Array
    """Each record's number there."""

    @staticmethod
    def of_records(spans: Documents, field: str, source: str, records: Array) -> "Chats":
        """From JSON objects, one a span. An empty span is no document."""
        return Chats(
            spans.data, spans.starts, spans.stops, field=field, source=source, records=records
        )

    def take(self, rows: Array) -> "Chats":
        starts, stops = self.starts[rows], self.stops[rows]
        return replace(self, starts=starts, stops=stops, records=self.records[rows])

    def place(self, row: int) -> str:
        """Where this conversation is, for an error."""
        return f"{self.source} {self.records[row]}"

    def conversations(self) -> list[Conversation]:
        data, found = self.data.data, list[Conversation]()
        try:
            for start, stop in zip(self.starts.tolist(), self.stops.tolist(), strict=True):
                record = parse_json(data[start:stop]) if stop > start else {}
                found.append(conversation_of(record, self.field))
        except (ValueError, RecursionError):
            with blame(self.place(len(found))):
                raise
        return found

    def message_texts(self) -> Documents:
        """Each conversation as the strings that its messages say."""
        return Documents.of_several([texts_of(chat.messages) for chat in self.conversations()])


def parse_json(data: bytes | memoryview | str) -> Any:
    try:
        return _decode(data)
    except (msgspec.MsgspecError, UnicodeError):
        # The standard parser also accepts what Python itself writes: NaN and lone surrogates.
        return json.loads(data if isinstance(data, str) else str(data, "utf-8"))


def is_chat(value: object) -> bool:
    """Whether this is a list of messages, by its first, or such a list as a string of JSON."""
    if isinstance(value, str):
        return _CHAT_AS_A_STRING.match(value) is not None
    if not (isinstance(value, list) and value and isinstance(first := value[0], dict)):
        return False
    return ("role" in first and _says_something(first)) or ("from" in first and "value" in first)


def without_nulls(value: Any) -> Any:
    """Part of a chat as it was before a table gave each record the fields of all the others."""
    if isinstance(value, list):
        return list(map(without_nulls, value))
    if type(value) is not dict:
        return value
    said = "content" if "role" in value else "value" if "from" in value else None
    return {
        key: item if type(item) is str else without_nulls(item)
        for key, item in value.items()
        if item is not None or key == said
    }


def conversation_of(record: dict[str, Any], field: str) -> Conversation:
    listed = _unpacked(record.get(field), field)
    messages = [_message(item, number) for number, item in enumerate(listed, 1)]
    system = record.get("system")
    if messages and system and isinstance(system, str) and messages[0]["role"] != "system":
        messages.insert(0, {"role": "system", "content": system})
    return Conversation(messages, _unpacked(record.get("tools"), "tools") or None)


def texts_of(messages: list[Message]) -> list[str]:
    """What the messages say. Roles, images and tool calls are not text."""
    texts = []
    for message in messages:
        if len(message) > 2:
            texts += [text for key in _REASONING if isinstance(text := message.get(key), str)][:1]
        content = message.get("content")
        if isinstance(content, str):
            texts.append(content)
        elif content:
            texts += _texts_of_parts(content)
    return texts


def _texts_of_parts(parts: list[Any]) -> list[str]:
    texts = []
    for part in parts:
        said = part
        if isinstance(part, dict):
            said = part.get("text") or part.get("thinking") or part.get("content")
        if isinstance(said, str):
            texts.append(said)
        elif isinstance(said, list):
            texts += _texts_of_parts(said)
    return texts


def _unpacked(value: Any, field: str) -> list[Any]:
    """A list, which tables often store as a string of JSON."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{", "null")):
        with blame(f"the field {field!r} is not valid JSON"):
            value = parse_json(value)
    if value and not isinstance(value, list):
        raise TokwrightError(
            f"the field {field!r} is not a list", "name the text's field with --text-field"
        )
    return value or []


def _message(item: Any, number: int) -> Message:
    if not isinstance(item, dict):
        raise TokwrightError(
            f"message {number} is not an object", "name the text's field with --text-field"
        )
    if "role" not in item and "from" in item and "value" in item:
        item = _from_sharegpt(item)
    if not isinstance(item.get("role"), str) or not _says_something(item):
        raise TokwrightError(
            f"message {number} has neither 'role' and 'content' nor 'from' and 'value' "
            f"(found {', '.join(map(repr, item))[:200] or 'none'})",
            "name the text's field with --text-field",
        )
    content = item.get("content")
    if content is not None and not isinstance(content, (str, list)):
        raise TokwrightError(f"the content of message {number} is not text")
    return item


def _says_something(message: Message) -> bool:
    return "content" in message or "tool_calls" in message or "function_call" in message


def _from_sharegpt(item: dict[str, Any]) -> Message:
    speaker, value = item["from"], item["value"]
    if speaker == "function_call":
        return _tool_call(value)
    role = _SHAREGPT_ROLES.get(speaker.lower(), speaker) if isinstance(speaker, str) else None
    return {"role": role, "content": value}


def _tool_call(value: Any) -> Message:
    """ShareGPT writes a call, or a list of them, as JSON in a turn of its own."""
    try:
        calls = parse_json(value) if isinstance(value, str) else value
    except ValueError:
        calls = None
    calls = calls if isinstance(calls, list) else [calls]
    if not all(isinstance(call, dict) and "name" in call for call in calls):
        return {"role": "assistant", "content": value}
    listed = [{"type": "function", "function": call} for call in calls]
    return {"role": "assistant", "content": "", "tool_calls": listed}
