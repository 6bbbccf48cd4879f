"""Models with known behaviour. They read only the messages that they are sent, as a real one does."""

import re

from simulator import Model, Reply

MOVE = re.compile(r"([A-Z]\w+) (?:[a-z]+ )+?to the (\w+)\.")


class Scripted(Model):
    """Answers with `respond(request)`, which gives a text or a whole Reply. One word is one token."""

    def __init__(self, respond, name="scripted"):
        super().__init__(name)
        self.respond = respond
        self.batches = []

    @property
    def requests(self):
        return [request for batch in self.batches for request in batch]

    def answer(self, requests):
        self.batches.append(list(requests))
        return [self._reply(request) for request in requests]

    def count_tokens(self, text):
        return len(text.split())

    def _reply(self, request):
        reply = self.respond(request)
        if isinstance(reply, Reply):
            return reply
        if request.on_text:
            request.on_text(reply)
        return Reply(reply, self.count_tokens(text_of(request.messages)), self.count_tokens(reply))


def text_of(messages):
    return "\n".join(message["content"] for message in messages)


def _answer_places(messages, place_of):
    text = text_of(messages)
    moves = MOVE.findall(text)
    if "New summary:" in messages[-1]["content"]:
        return " ".join(f"{person} went to the {place}." for person, place in dict(moves).items())
    asked = re.findall(r"^(\d+\. )?Where is (\w+)\?", messages[-1]["content"], re.MULTILINE)
    return " ".join(number + place_of(person, moves) for number, person in asked) or "I see."


def read_perfectly(messages):
    """Solves bAbI task 1 from whatever it is shown, and writes summaries that lose nothing."""
    return _answer_places(messages, lambda person, moves: dict(moves).get(person, "I don't know"))


def perfect_reader():
    return Scripted(lambda request: read_perfectly(request.messages), "perfect")


def newest_only():
    """Answers every question with the last place that it was told of."""
    return Scripted(lambda request: _answer_places(request.messages, lambda _, moves: moves[-1][1]), "newest")
