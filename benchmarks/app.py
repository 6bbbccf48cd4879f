"""How quickly the app answers, timed from key to redraw in a pseudo-terminal.

python -m benchmarks.app [both|stored|live] [MODEL]
"""

import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import scenarios
import simulator
from simulator import Model, Reply, Request
from simulator.models.specs import DEFAULT_MODEL
from simulator.store import Store

UP, DOWN, RIGHT, LEFT, HOME, PAGE_UP, STORED_RUNS = (
    "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D", "\x1b[H", "\x1b[5~", "\x0f",
)  # fmt: skip
PRESSES = 60


class Filler(Model):
    """Fills a database quickly. What it says does not matter here."""

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        return [Reply("kitchen", 30 * len(request.history), 1) for request in requests]


class Terminal:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def press(self, keys: str, until: str = "\x1b", patience: float = 240) -> float:
        """Seconds until this text is drawn; by default, until anything is."""
        started, seen = time.perf_counter(), b""
        os.write(self.descriptor, keys.encode())
        while until.encode() not in seen:
            if time.perf_counter() > started + patience:
                raise TimeoutError(f"{until!r} was never drawn")
            seen = seen[-200:] + self._read(1)
        return time.perf_counter() - started

    def rest(self, seconds: float) -> None:
        deadline = time.perf_counter() + seconds
        while (left := deadline - time.perf_counter()) > 0:
            self._read(left)

    def repeat(self, presses: Sequence[tuple[str, str]]) -> str:
        times = []
        for keys, until in presses:
            self.rest(0.15)
            times.append(1000 * self.press(keys, until, patience=20))
        times.sort()
        median, most = statistics.median(times), times[len(times) * 95 // 100]
        return f"median {median:.0f} ms, 95% within {most:.0f} ms, worst {times[-1]:.0f} ms"

    def _read(self, seconds: float) -> bytes:
        return (
            os.read(self.descriptor, 1 << 20) if select.select([self.descriptor], [], [], seconds)[0] else b""
        )


@contextmanager
def app(db: Path, *arguments: str) -> Iterator[Terminal]:
    own, other = pty.openpty()
    fcntl.ioctl(other, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 200, 0, 0))
    command = [sys.executable, "-m", "tui", "tui", *arguments, "--db", str(db)]
    environment = {**os.environ, "TERM": "xterm-256color", "COLORTERM": "truecolor"}
    with subprocess.Popen(command, stdin=other, stdout=other, stderr=other, env=environment) as process:
        try:
            yield Terminal(own)
        finally:
            process.kill()


def filled(folder: Path, stories: int, sessions: int) -> tuple[Path, int]:
    db = folder / f"{stories}x{sessions}.db"
    if not db.exists():
        simulator.run(
            scenarios.load("babi", stories=stories, sessions=sessions, screen=False), Filler(), db=db
        )
    with Store(db) as store:
        return db, store.run().answer_count


def open_run(terminal: Terminal) -> str:
    terminal.press("", "Filler")
    terminal.rest(2)
    terminal.press(STORED_RUNS)
    terminal.rest(0.5)
    matrix = terminal.press("\r", "session 1")
    return f"matrix in {matrix:.2f} s, chart in {matrix + terminal.press('', 'guessing'):.2f} s"


def stored(folder: Path) -> None:
    db, answers = filled(folder, 20, 480)
    with app(db, "--model", "./none") as terminal:
        print(f"{answers:,} answers in 480 sessions: {open_run(terminal)}")
    db, answers = filled(folder, 500, 1)
    with app(db, "--model", "./none") as terminal:
        print(f"{answers:,} answers in one session of 500 turns: {open_run(terminal)}")
        terminal.rest(1)
        terminal.press(PAGE_UP * 10)
        terminal.rest(1)
        scrub = [(LEFT, f"shown at turn {499 - press} ") for press in range(PRESSES)]
        print(f"  a turn back, to the new context: {terminal.repeat(scrub)}")
        terminal.press("\t\t\t")
        terminal.rest(1)
        scroll = [(UP, "\x1b")] * PRESSES
        print(f"  scrolling the context: {terminal.repeat(scroll)}")


def live(folder: Path, spec: str) -> None:
    sizes = ("--set", "stories=60", "--set", "sessions=4", "--set", "screen=false")
    with app(folder / "live.db", "babi", "--model", spec, *sizes) as terminal:
        terminal.press("", "shown at turn 3 ")
        terminal.press(PAGE_UP + HOME, "shown at turn 1 ")
        print(f"While {spec} runs:")
        for what, drawn in (("answer", "at turn {},"), ("context", "shown at turn {} ")):
            moves = [(RIGHT, drawn.format(2)), (LEFT, drawn.format(1))] * (PRESSES // 2)
            print(f"  a key, to the new {what}: {terminal.repeat(moves)}")
        print(f"  quitting takes {terminal.press('q', chr(27) + '[?1049l'):.2f} s")


def main(part: str = "both", spec: str = DEFAULT_MODEL) -> None:
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, 200×50")
    with tempfile.TemporaryDirectory() as folder:
        if part != "live":
            stored(Path(folder))
        if part != "stored":
            live(Path(folder), spec)


if __name__ == "__main__":
    main(*sys.argv[1:])
