"""The slow twin: one question at a time, with nothing kept between questions."""

import copy
import inspect
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch

from simulator.models.local.decoding import Decoding, Tokens


class PlainPath:
    def __init__(self, network: Any, check_stop: Callable[[], None]) -> None:
        self.network, self.check_stop = network, check_stop
        accepted = inspect.signature(network.forward).parameters
        self.options = {"logits_to_keep": 1} if "logits_to_keep" in accepted else {}

    def complete(self, decodings: Sequence[Decoding]) -> None:
        for decoding in decodings:
            started = time.perf_counter()
            self._complete(decoding)
            decoding.seconds = time.perf_counter() - started

    def next_logits(self, tokens: Sequence[int], new: int = 0, cache: Any = None) -> tuple[torch.Tensor, Any]:
        """Also the cache, if the network keeps one. Given a cache, only the `new` last tokens are fed."""
        self.check_stop()
        fed, past = (tokens, {}) if cache is None else (tokens[-new:], {"cache": cache})
        ids = torch.tensor([fed], device=self.network.device)
        output = self.network(input_ids=ids, use_cache=True, **past, **self.options)
        return output.logits[0, -1].float(), output.get("cache")

    def _complete(self, decoding: Decoding) -> None:
        first, cache = self.next_logits(decoding.prompt)

        def logits_after(stem: Tokens) -> torch.Tensor:
            return (
                self.next_logits([*decoding.prompt, *stem], len(stem), copy.deepcopy(cache))[0]
                if stem
                else first
            )

        decoding.score(logits_after)
        decoding.advance(first)
        while not decoding.done:
            logits, cache = self.next_logits(decoding.prompt + decoding.tokens, 1, cache)
            decoding.advance(logits)
