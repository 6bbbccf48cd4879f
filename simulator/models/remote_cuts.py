"""Notices a server that silently cuts a context, without knowing its tokenizer.

A token does not span two words, so a prompt has at least as many tokens as words. An estimate from
another tokenizer would be closer, but could be too high, and so raise false alarms.
"""

from collections.abc import Sequence

Chat = Sequence[dict[str, str]]

# A template may end a prompt with a few tokens, such as an empty <think> block, that it later leaves out.
_TEMPLATE_SLACK = 8


def fewest_tokens(messages: Chat) -> int:
    # Templates drop a model's earlier thinking.
    return sum(len(message["content"].rpartition("</think>")[2].split()) for message in messages)


class PromptSizes:
    """Tightens that bound: a chat that continues an earlier one has its tokens, plus the new words."""

    def __init__(self) -> None:
        self._reported: dict[int, int] = {}

    def fewest_tokens(self, messages: Chat) -> int:
        fewest = 0
        for message, key in zip(messages, _prefix_keys(messages), strict=True):
            fewest = max(fewest + fewest_tokens([message]), self._reported.get(key, 0) - _TEMPLATE_SLACK)
        return fewest

    def remember(self, messages: Chat, tokens: int) -> None:
        self._reported[_prefix_keys(messages)[-1]] = tokens


def _prefix_keys(messages: Chat) -> list[int]:
    keys = [0]
    for message in messages:
        keys.append(hash((keys[-1], message["role"], message["content"])))
    return keys[1:]
