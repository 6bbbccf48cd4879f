"""A free answer, such as one of a user's own facts."""

from simulator.readers.reading import Reading, judge, known_answers
from simulator.readers.word import read_word
from simulator.readers.yes_no import read_yes_no
from simulator.script import Question

_LONGEST_ANSWER = 12  # words


def read_text(reply: str, question: Question) -> Reading:
    if reply and reply in known_answers(question):  # even one made of symbols, which has no words
        return judge(reply, question)
    if question.expected.casefold() in ("yes", "no"):
        return read_yes_no(reply, question)
    return read_word(reply, question, _LONGEST_ANSWER)
