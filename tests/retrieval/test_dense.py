import pytest

from simulator import BadInput
from simulator.retrieval import open_index
from tests.playing import play, script
from tests.scripted import perfect_reader

pytest.importorskip("sentence_transformers")
pytestmark = pytest.mark.model

MINI = "sentence-transformers/all-MiniLM-L6-v2"
LONG = "The committee met and adjourned. " * 80 + "Volcanoes erupt molten lava and ash. " * 8
TEXTS = ["Share prices fell sharply.", "A kitten sleeps on the sofa.", LONG, "Mountains are high."]


def test_it_finds_meaning_and_reads_a_long_passage_to_its_end(tmp_path):
    index, again = (open_index(MINI, TEXTS, tmp_path) for _ in range(2))
    assert index.search("Where is the cat?", 1) == [1]
    assert index.search("What comes out of a volcano?", 1) == [2]
    assert "1 of 4 passages were longer" in index.notes[0]
    assert again.notes == index.notes
    assert again.similarities("stock market", TEXTS) == pytest.approx(index.scores("stock market"), abs=1e-4)


def test_the_policy_uses_it():
    _, results = play(perfect_reader(), script(5, memory="retrieve:1", retriever=MINI))
    assert {answer.evidence for answer in results.answers} == {"verbatim"}


def test_a_folder_with_no_model_is_named(tmp_path):
    with pytest.raises(BadInput, match="could not be loaded"):
        open_index(str(tmp_path), TEXTS)
