"""What was said, and where each part of it came from."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Role = Literal["system", "user", "assistant"]
Kind = Literal["instruction", "fact", "lure", "filler", "question", "answer", "summary"]


class Message(NamedTuple):
    """A piece of the chat with one origin.

    A story and its question reach the model as one user message but have different origins, so they
    are two `Message`s, the first with `glue`.
    """

    role: Role
    text: str
    kind: Kind = "filler"
    item: str | None = None
    glue: str | None = None
    """If set, a next message of the same role continues this one, after this separator."""
    transient: bool = False
    """Shown during its own turn only."""
    turn: int = 0
    """Set by the engine, from 1. The instruction and a summary belong to no turn."""


def as_sent(messages: Iterable[Message]) -> list[dict[str, str]]:
    """The exact chat messages that a model receives, each with `role` and `content`."""
    sent: list[dict[str, str]] = []
    glue = None
    for message in messages:
        if glue is not None and sent[-1]["role"] == message.role:
            sent[-1]["content"] += glue + message.text
        else:
            sent.append({"role": message.role, "content": message.text})
        glue = message.glue
    return sent
