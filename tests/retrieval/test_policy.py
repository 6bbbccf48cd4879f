from hypothesis import given
from hypothesis import strategies as st

from simulator.memory import make_policy
from simulator.script import Setup
from simulator.transcript import Message, PlayedTurn, State
from tests.playing import run_babi
from tests.scripted import perfect_reader

TEXT = st.lists(st.sampled_from(["owl", "hen", "fox", "the"]), max_size=4).map(" ".join)


def shown(size, question, *turns):
    transcript = tuple(PlayedTurn(number, tuple(messages)) for number, messages in enumerate(turns, 1))
    policy = make_policy(Setup(memory=f"retrieve:{size}"), len)
    return [turn.number for turn in policy.view(State(transcript), question).turns]


def told(text, **keys):
    return [Message("user", text, "fact", **keys)]


@given(st.lists(TEXT, max_size=7), st.integers(0, 8), st.sampled_from(["owl", "hen", "elk"]))
def test_it_shows_n_turns_in_order_and_passes_over_no_match(texts, size, word):
    numbers = shown(size, word, *map(told, texts))
    assert numbers == sorted(set(numbers))
    assert len(numbers) == min(size, len(texts))
    matching = {number for number, text in enumerate(texts, 1) if word in text}
    assert matching <= set(numbers) or set(numbers) <= matching
    assert set(numbers) <= set(shown(size + 1, word, *map(told, texts)))


def test_ties_go_to_the_newer_turn():
    assert shown(2, "elk", *map(told, ["owl", "hen", "fox"])) == [2, 3]
    assert shown(1, "owl", *map(told, ["owl", "owl", "fox"])) == [2]


def test_questions_answers_and_passages_that_are_gone_do_not_count():
    asked = [*told("hen"), Message("user", "owl", "question"), Message("assistant", "owl", "answer")]
    assert shown(1, "owl", told("an owl flew by at dusk"), asked, told("owl", transient=True)) == [1]


def test_one_retrieved_turn_is_enough_for_a_perfect_reader(tmp_path):
    records = run_babi(perfect_reader(), tmp_path, memory=["retrieve:1", "window:1"], stories=5, sessions=1)
    right = [r["condition"]["memory"] for r in records if r["outcome"] == "correct"]
    assert (right.count("retrieve:1"), right.count("window:1")) == (15, 9)
