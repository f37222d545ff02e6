"""A few model-written conversations that between them reach most of a real template."""

from tokwright.tokenizer.chat.template import Conversation

_SYSTEM = {"role": "system", "content": "Answer in one sentence."}
_QUESTION = {"role": "user", "content": "What is the weather in Zürich?"}
_ANSWER = {"role": "assistant", "content": "It is 4 °C, with light rain."}
_FOLLOW_UP = {"role": "user", "content": " Thanks!\n\nAnd in 東京? "}
_SECOND_ANSWER = {"role": "assistant", "content": "Sunny, and 12 °C."}
_WEATHER = {
    "type": "function",
    "function": {
        "name": "get_weather",
        "description": "The weather in a city, in °C.",
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string", "description": "The city's name."}},
            "required": ["city"],
        },
    },
}
# Mistral's templates insist on an id of nine letters and digits.
_CALL_ID = "call00001"
_FUNCTION = {"name": "get_weather", "arguments": {"city": "Zürich"}}
_CALL = {
    "role": "assistant",
    "content": "",
    "tool_calls": [{"id": _CALL_ID, "type": "function", "function": _FUNCTION}],
}
_RESULT = {"role": "tool", "tool_call_id": _CALL_ID, "name": "get_weather", "content": "4, rain"}

# A sound template may refuse a system message or a tool call. None refuses the first three.
CONVERSATIONS = {
    "generation prompt": Conversation([_QUESTION], add_generation_prompt=True),
    "one turn": Conversation([_QUESTION, _ANSWER]),
    "several turns": Conversation([_QUESTION, _ANSWER, _FOLLOW_UP, _SECOND_ANSWER]),
    "system": Conversation([_SYSTEM, _QUESTION, _ANSWER]),
    "tools": Conversation([_QUESTION], [_WEATHER], add_generation_prompt=True),
    "tool call": Conversation([_QUESTION, _CALL, _RESULT, _ANSWER], [_WEATHER]),
}
