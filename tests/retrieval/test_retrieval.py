import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulator import BadInput
from simulator.retrieval import bm25, normalise, open_index
from simulator.retrieval.index import best

TEXTS = [
    "The cat sat on the mat.",
    "A dog chased the cat and the other cat.",
    "Ships sail.",
    "",
    "東京は首都です",
]
WORDS = st.lists(st.sampled_from(["cat", "dog", "ship", "the", "mat", "?"]), max_size=8).map(" ".join)


def test_bm25_gives_the_score_worked_out_by_hand():
    # One of two texts holds the word, once; it has 1 term, and the mean is 2.
    expected = math.log(1 + 1.5 / 1.5) / (1 + 1.5 * (0.25 + 0.75 / 2))
    assert open_index("bm25", ["owl", "red hen pecks"]).scores("The owl?") == pytest.approx([expected, 0])


@pytest.mark.parametrize(
    ("query", "found"), [("CAT", [1, 0]), ("mat", [0]), ("the", []), ("", []), ("東京", [4])]
)
def test_search_gives_only_texts_that_share_a_word(query, found):
    assert open_index("bm25", TEXTS).search(query, 10) == found


@given(st.lists(WORDS, min_size=1, max_size=6), WORDS)
def test_a_text_outside_the_index_is_scored_as_one_inside(texts, query):
    index = open_index("bm25", texts)
    assert index.similarities(query, texts) == pytest.approx(index.scores(query), abs=1e-5)


@given(st.lists(st.integers(0, 3), max_size=12), st.integers(0, 14))
def test_best_is_a_stable_sort(scores, limit):
    expected = sorted(range(len(scores)), key=lambda place: -scores[place])[:limit]
    assert best(np.array(scores, np.float32), limit) == expected


def test_an_index_is_built_once_for_each_content(tmp_path, monkeypatch):
    builds, build = [], bm25._build
    monkeypatch.setattr(bm25, "_build", lambda texts: builds.append(1) or build(texts))
    first, again = (open_index("bm25", TEXTS, tmp_path) for _ in range(2))
    assert len(builds) == 1
    assert list(again.scores("cat")) == list(first.scores("cat"))
    assert again.similarities("cat", ["cat nap"]) == first.similarities("cat", ["cat nap"])
    assert open_index("bm25", ["Ships sail.", *TEXTS[1:]], tmp_path).search("mat", 1) == []
    assert len(list(tmp_path.iterdir())) == 2
    assert {file.suffix for file in tmp_path.glob("*/*")} == {".npy", ".json"}


def test_a_damaged_index_is_built_again(tmp_path):
    open_index("bm25", TEXTS, tmp_path)
    for file in sorted(tmp_path.glob("*/*")):
        file.write_bytes(file.read_bytes()[:-3])
        assert open_index("bm25", TEXTS, tmp_path).search("cat", 5) == [1, 0]


def test_an_interrupted_save_leaves_nothing(tmp_path, monkeypatch):
    def save(built, folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    monkeypatch.setattr(bm25, "_save", save)
    with pytest.raises(KeyboardInterrupt):
        open_index("bm25", TEXTS, tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_cache_that_cannot_be_written_is_only_noted(tmp_path):
    (tmp_path / "file").touch()
    index = open_index("bm25", TEXTS, tmp_path / "file" / "cache")
    assert index.search("mat", 1) == [0]
    assert "could not be kept" in index.notes[0]


def test_bad_input_is_named(tmp_path):
    assert normalise(" BM25 ") == "bm25"
    with pytest.raises(ValueError, match="write bm25"):
        normalise("bm52")
    with pytest.raises(BadInput, match="no passages"):
        open_index("bm25", [])
