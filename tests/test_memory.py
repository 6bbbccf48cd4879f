import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulator.memory import make_policy, normalise
from simulator.script import SUMMARY_PROMPT, Setup
from simulator.transcript import Message, PlayedTurn, State, as_sent
from tests.playing import play, script
from tests.scripted import Scripted, perfect_reader


def view(memory, lengths):
    turns = tuple(PlayedTurn(n, (Message("user", "word " * size),)) for n, size in enumerate(lengths, 1))
    policy = make_policy(Setup(memory=memory), lambda text: len(text.split()))
    return [turn.number for turn in policy.view(State(turns), "").turns]


@given(st.lists(st.integers(1, 9), max_size=12), st.integers(0, 15))
def test_a_window_shows_the_newest_turns(lengths, size):
    assert view(f"window:{size}", lengths) == [
        n for n in range(1, len(lengths) + 1) if n > len(lengths) - size
    ]


@given(st.lists(st.integers(1, 9), max_size=12), st.integers(0, 60))
def test_a_token_budget_shows_the_most_new_turns_that_fit(lengths, budget):
    fitting = [n for n in range(1, len(lengths) + 1) if sum(lengths[n - 1 :]) <= budget]
    assert view(f"tokens:{budget}", lengths) == fitting


@given(st.integers(0, 6), st.integers(1, 6))
def test_every_turn_is_either_summarised_once_or_verbatim(verbatim, turns):
    model = perfect_reader()
    _, results = play(model, script(turns, memory=f"summary:{verbatim}"))

    for answer in results.answers:
        assert answer.evidence == ("verbatim" if answer.age <= verbatim else "summarised")
        assert answer.outcome == "correct"
    summaries = [request.last.text for request in model.requests if request.purpose == "summary"]
    assert [text.count("Where is") for text in summaries] == [1] * max(0, turns - 1 - verbatim)


@pytest.mark.parametrize("memory", ["window:0", "tokens:0"])
def test_no_memory_still_shows_the_instruction_and_the_current_turn(memory):
    store, results = play(perfect_reader(), script(3, memory=memory))

    context = as_sent(store.context(results.answers[-1].id))
    assert [message["content"] for message in context] == [
        "Answer.",
        "Cid went to the office.\nWhere is Bob?",
    ]


def exchanges(model):
    """Each kept call's earlier messages, its own message, and its reply."""
    for request in model.requests:
        if request.purpose == "kept":
            _, *earlier, last = request.messages
            yield earlier, last["content"], model.respond(request)


@pytest.mark.parametrize("size", [None, 0, 1, 3])
def test_buffer_and_window_agree_with_langchain(size):
    from langchain_classic.memory import ConversationBufferMemory, ConversationBufferWindowMemory

    model = perfect_reader()
    play(model, script(6, memory="buffer" if size is None else f"window:{size}"))
    if size is None:
        oracle = ConversationBufferMemory(return_messages=True)
    else:
        oracle = ConversationBufferWindowMemory(k=size, return_messages=True)

    roles = {"human": "user", "ai": "assistant"}
    for earlier, said, reply in exchanges(model):
        history = oracle.load_memory_variables({})["history"]
        assert earlier == [{"role": roles[message.type], "content": message.content} for message in history]
        oracle.save_context({"input": said}, {"output": reply})
    assert len(oracle.chat_memory.messages) == 12


def test_summary_agrees_with_langchain():
    from langchain_classic.memory import ConversationSummaryMemory
    from langchain_core.language_models import LLM
    from langchain_core.prompts import PromptTemplate

    def summarise(prompt):
        return f"<{prompt}>"  # holds all that the summariser was given, so any difference shows

    class Summariser(LLM):
        _llm_type = "summariser"

        def _call(self, prompt, *args, **options):
            return summarise(prompt)

    model = Scripted(lambda r: summarise(r.last.text) if r.purpose == "summary" else "attic")
    planned = script(4, memory="summary")
    play(model, planned)
    prompt = PromptTemplate.from_template(SUMMARY_PROMPT.replace("{turns}", "{new_lines}"))
    oracle = ConversationSummaryMemory(
        llm=Summariser(), prompt=prompt, human_prefix="User", ai_prefix="Assistant", buffer="(none)"
    )

    for turn, (earlier, said, reply) in zip(planned.turns, exchanges(model), strict=True):
        own = f"{turn.messages[0].text}\n{turn.question.text}"
        summary = f"Summary of the conversation so far:\n{oracle.buffer}\n\n" if turn.probes else ""
        assert (earlier, said) == ([], summary + own)
        oracle.save_context({"input": own}, {"output": reply})


def test_a_policy_has_one_spelling():
    assert [normalise(text) for text in ("Buffer", " window : 010", "SUMMARY:2")] == [
        "buffer",
        "window:10",
        "summary:2",
    ]


@pytest.mark.parametrize(
    ("text", "fix"),
    [("bufer", "'buffer'"), ("window", "window:N"), ("window:-1", "whole number"), ("buffer:3", "'buffer'")],
)
def test_a_wrong_policy_names_the_fix(text, fix):
    with pytest.raises(ValueError, match=fix):
        normalise(text)
