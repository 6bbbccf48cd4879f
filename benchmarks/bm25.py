"""BM25 over generated passages, read and indexed as a run does it: python -m benchmarks.bm25 [PASSAGES]"""

import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from scenarios.passages.corpora import read_corpus
from simulator.retrieval.corpus import Corpus

VOCABULARY = 500_000
PASSAGE_WORDS = 100
QUERY_WORDS = 6
QUERIES = 200


class Words:
    """Made-up words with Zipf's frequencies. None is a stop word, so common ones are searched too."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.words = np.array([f"w{rank:x}" for rank in range(VOCABULARY)], dtype=object)
        weights = np.cumsum(1 / np.arange(1, VOCABULARY + 1))
        self.shares = weights / weights[-1]

    def text(self, length: int) -> str:
        return " ".join(self.words[self.shares.searchsorted(self.random.random(length))])


def main(passages: str = "1000000") -> None:
    words = Words()
    with tempfile.TemporaryDirectory() as folder:
        path, cache = Path(folder, "passages.tsv"), Path(folder, "indexes")
        with path.open("w") as file:
            file.write("id\ttext\n")
            file.writelines(f"{id}\t{words.text(PASSAGE_WORDS)}\n" for id in range(int(passages)))
        started = time.perf_counter()
        read, _ = read_corpus(path)
        Corpus(read, "bm25", cache)
        built = time.perf_counter()
        corpus = Corpus(read, "bm25", cache)
        loaded = time.perf_counter()
        times = []
        for query in [words.text(QUERY_WORDS) for _ in range(QUERIES)]:
            asked = time.perf_counter()
            corpus.search(query, 10)
            times.append(1000 * (time.perf_counter() - asked))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{len(read):,} passages of {PASSAGE_WORDS} words; peak memory {peak / 1e9:.2f} GB")
    print(f"read, indexed and saved in {built - started:.0f} s; opened again in {loaded - built:.1f} s")
    print(
        f"{QUERIES} queries of {QUERY_WORDS} words: median {statistics.median(times):.1f} ms, "
        f"95th percentile {statistics.quantiles(times, n=20)[-1]:.1f} ms, slowest {max(times):.1f} ms"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
