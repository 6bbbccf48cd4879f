"""Advances many sessions, batches their requests and records the replies."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from simulator.engine import Stepped, step
from simulator.errors import Halted, LapseError
from simulator.memory import make_policy
from simulator.memory.policy import Policy
from simulator.models.base import Asking, Model, Reply, Request
from simulator.records import Note, SessionStatus
from simulator.script import Script
from simulator.store import Store
from simulator.text import count
from simulator.transcript import State
from simulator.watcher import Watcher

FAILURES_TO_GIVE_UP = 32  # calls in a row, each of which has used up its retries


@dataclass
class Session:
    """A stored session, ready for its next turn."""

    id: int
    script: Script
    state: State = field(default_factory=State)
    status: SessionStatus = "open"
    message: str | None = None
    context_tokens: int = 0

    @property
    def next_turn(self) -> int:
        return len(self.state.transcript) + 1

    @property
    def can_play(self) -> bool:
        return self.status == "open" and self.next_turn <= len(self.script.turns)

    @property
    def answers_left(self) -> int:
        return sum(turn.size for turn in self.script.turns[self.next_turn - 1 :]) if self.can_play else 0


@dataclass
class _Job:
    """One session's work, waiting for the replies to `requests`."""

    session: Session
    work: Asking[Any]
    finish: Callable[[Session, Any], None]
    requests: list[Request] = field(default_factory=list)


class Driver:
    """Plays sessions of one run on one model. `helper` gives any other model by its spec."""

    def __init__(
        self, store: Store, run: int, model: Model, helper: Callable[[str], Model], watcher: Watcher
    ) -> None:
        self.store, self.run, self.model, self.helper, self.watcher = store, run, model, helper, watcher
        self._failures_in_a_row = 0
        self._described: set[str] = set()
        self._describe(model)

    def open(self, scripts: Iterable[Script]) -> list[Session]:
        with self.store.writing():
            return [Session(self.store.add_session(self.run, s, self.model.name), s) for s in scripts]

    def play(self, sessions: Iterable[Session], phase: str | None = None) -> None:
        """Play each session to the end of its script, or until it halts.

        Given a `phase`, the watcher is told the progress, counted in answers.
        """
        waiting = deque(session for session in sessions if session.can_play)
        total = left = sum(session.answers_left for session in waiting)
        if phase:
            self.watcher.on_phase(phase, total)
        while waiting:
            self.watcher.before_turn()
            hand = self._take_hand(waiting)
            left -= sum(session.answers_left for session in hand)
            self._drive([_Job(session, self._step(session), self._finish_turn) for session in hand])
            left += sum(session.answers_left for session in hand)
            waiting.extendleft(session for session in reversed(hand) if session.can_play)
            if phase:
                self.watcher.on_progress(total - left, total)

    def settle(self, session: Session) -> None:
        """Let the policy take in the last turn now, so that the next turn's view can be shown."""

        def finish(session: Session, state: State) -> None:
            session.state = state

        work = self.policy(session).update(session.state, session.script.number)
        self._drive([_Job(session, work, finish)])

    def policy(self, session: Session) -> Policy:
        return make_policy(session.script.setup, self.model.count_tokens)

    def note(self, text: str, warning: bool = False) -> None:
        if self.store.add_note(self.run, note := Note(text, warning)):
            self.watcher.on_note(note)

    def _take_hand(self, waiting: deque[Session]) -> list[Session]:
        """The first sessions, as many as the model can keep in its cache: more would evict each other."""
        hand = [waiting.popleft()]
        tokens = hand[0].context_tokens
        while waiting and len(hand) < self.model.width:
            tokens += waiting[0].context_tokens
            if self.model.cache_tokens is not None and tokens > self.model.cache_tokens:
                break
            hand.append(waiting.popleft())
        return hand

    def _step(self, session: Session) -> Asking[Stepped]:
        script = session.script
        turn = script.turns[session.next_turn - 1]
        return step(session.state, turn, script.setup, self.policy(session), script.number)

    def _drive(self, jobs: list[_Job]) -> None:
        jobs = [job for job in jobs if self._advance(job, None)]
        while jobs:
            replies = self._answer(jobs)
            jobs = [job for job, own in zip(jobs, replies, strict=True) if self._advance(job, own)]

    def _advance(self, job: _Job, replies: list[Reply] | None) -> bool:
        """Run the job up to its next requests. False when it has ended."""
        try:
            job.requests = next(job.work) if replies is None else job.work.send(replies)
        except StopIteration as end:
            job.finish(job.session, end.value)
        except Halted as halt:
            self._halt(job.session, halt)
        else:
            return True
        return False

    def _answer(self, jobs: Sequence[_Job]) -> list[list[Reply]]:
        """Each job's replies: from the record where it has them, else from a model, and then recorded."""
        replies = [self.store.recorded(j.session.id, j.session.next_turn, j.requests) for j in jobs]
        batches: dict[str | None, list[tuple[Session, Request, dict[str, Reply]]]] = {}
        for job, known in zip(jobs, replies, strict=True):
            for request in job.requests:
                if request.label not in known:
                    helper = job.session.script.setup.helper(request.purpose)
                    batches.setdefault(helper, []).append((job.session, request, known))
        for helper, batch in batches.items():
            model = self.helper(helper) if helper else self.model
            fresh = self._call(model, [self._watched(session, request) for session, request, _ in batch])
            with self.store.writing():
                for (session, request, known), reply in zip(batch, fresh, strict=True):
                    self.store.add_call(session.id, session.next_turn, request, reply)
                    known[request.label] = reply
                    if request.purpose in ("kept", "probe") and reply.prompt_tokens:
                        session.context_tokens = reply.prompt_tokens + request.max_tokens
        return [[known[r.label] for r in job.requests] for job, known in zip(jobs, replies, strict=True)]

    def _call(self, model: Model, requests: list[Request]) -> list[Reply]:
        model.check_stop()
        replies = model.answer(requests)
        if len(replies) != len(requests):
            raise LapseError(
                f"{model.name} gave {count(len(replies), 'reply', 'replies')} to "
                f"{count(len(requests), 'request')}. Its answer() must give one for each, in order."
            )
        self._describe(model)
        failed = all(reply.error is not None and not reply.overflow for reply in replies)
        self._failures_in_a_row = self._failures_in_a_row + len(replies) if failed else 0
        if self._failures_in_a_row >= FAILURES_TO_GIVE_UP and len(replies) < self._failures_in_a_row:
            self._failures_in_a_row = 0
            raise LapseError(f"Every recent call to {model.name} has failed. The last: {replies[-1].error}")
        return replies

    def _describe(self, model: Model) -> None:
        if model.name not in self._described:
            self._described.add(model.name)
            self.store.add_model(self.run, model.name, model.details)
        for text in model.notes:
            self.note(text)

    def _watched(self, session: Session, request: Request) -> Request:
        if self.watcher.streams and request.purpose == "kept":
            return replace(request, on_text=partial(self.watcher.on_text, session.id, session.next_turn))
        return request

    def _finish_turn(self, session: Session, stepped: Stepped) -> None:
        turn = session.next_turn
        with self.store.writing():
            self.store.finish_turn(session.id, stepped.state, session.script.setup.memory, stepped.answers)
            if turn == len(session.script.turns):
                session.status = "done"
                self.store.set_status(session.id, "done")
        session.state = stepped.state
        self.watcher.on_turn(session.id, turn, stepped.answers)

    def _halt(self, session: Session, halt: Halted) -> None:
        session.status = "overflowed" if halt.overflow else "suspended"
        session.message = f"Stopped at turn {session.next_turn}: {str(halt).rstrip('.')}."
        if halt.overflow:
            session.message += f" {self._advice(session)}"
        self.store.set_status(session.id, session.status, session.message)

    def _advice(self, session: Session) -> str:
        """A policy under which the session would have had room."""
        played = len(session.state.transcript)
        shown = len(self.policy(session).view(session.state, "").turns)
        if not played or not shown:
            return "One turn alone is too long: shorten it, or use a model with a larger context."
        return f"Show fewer turns, for example with memory=window:{shown // 2} or memory=summary."
