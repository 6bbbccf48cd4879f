"""Runs blocking calls side by side, and lets go of them at any moment.

The threads are daemons: those of a `ThreadPoolExecutor` would keep a stopped process waiting for a
stalled server. Threads rather than asyncio, so that it works inside a notebook's running loop.
"""

import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from simulator.models.base import Reply, Request

T = TypeVar("T")
_POLL_SECONDS = 0.05


def in_background(work: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True, name="lapse-remote").start()
    return future


def answer_all(
    requests: Sequence[Request],
    answer_one: Callable[[Request, threading.Event], Reply],
    concurrency: int,
    check_stop: Callable[[], None],
) -> list[Reply]:
    """`answer_one` also gets an event, set when nobody waits for it any more.

    All that the calls have to tell, `on_text` included, is handled on the caller's thread.
    """
    news: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
    abandoned = threading.Event()
    replies: dict[int, Reply] = {}

    def start(index: int) -> None:
        request = requests[index]
        if on_text := request.on_text:
            request = replace(request, on_text=lambda text: news.put(partial(on_text, text)))
        call = in_background(partial(answer_one, request, abandoned))
        call.add_done_callback(lambda _: news.put(lambda: replies.update({index: call.result()})))

    started = 0
    try:
        while len(replies) < len(requests):
            check_stop()
            while started < min(len(requests), len(replies) + concurrency):
                start(started)
                started += 1
            with suppress(queue.Empty):
                news.get(timeout=_POLL_SECONDS)()
    finally:
        abandoned.set()
    return [replies[index] for index in range(len(requests))]
