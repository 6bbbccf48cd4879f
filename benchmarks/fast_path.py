"""The fast path against --plain, on the same questions: python -m benchmarks.fast_path [STORIES] [MODEL]"""

import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import scenarios
import simulator
from simulator.models.base import ModelOptions
from simulator.models.specs import load_model
from simulator.watcher import Watcher


def timed_run(spec: str, stories: int, plain: bool) -> tuple[float, list[dict[str, Any]]]:
    """Seconds without the loading, and the answers."""
    scenario = scenarios.load("babi", stories=stories, sessions=1, screen=False)
    with (
        closing(load_model(spec, ModelOptions(plain=plain), Watcher())) as model,
        tempfile.TemporaryDirectory() as folder,
    ):
        db = Path(folder, "benchmark.db")
        started = time.perf_counter()
        simulator.run(scenario, model, db=db)
        return time.perf_counter() - started, simulator.export(db=db)


def main(stories: str = "20", spec: str = "HuggingFaceTB/SmolLM2-135M-Instruct") -> None:
    fast_seconds, fast = timed_run(spec, int(stories), plain=False)
    plain_seconds, plain = timed_run(spec, int(stories), plain=True)
    pairs = list(zip(fast, plain, strict=True))
    same = sum(a["response"] == b["response"] for a, b in pairs)
    gap = max(abs(a["probability"] - b["probability"]) for a, b in pairs)
    print(f"{spec}, {stories} stories, buffer")
    ratio = plain_seconds / fast_seconds
    print(f"plain {plain_seconds:.1f} s, fast {fast_seconds:.1f} s: {ratio:.1f} times faster")
    print(f"{same} of {len(pairs)} answers are the same; probabilities differ by at most {gap:.1e}")


if __name__ == "__main__":
    main(*sys.argv[1:])
