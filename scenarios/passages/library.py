"""The questions of a data set, with what retrieval finds for them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from scenarios.passages.corpora import indexed
from scenarios.passages.items import TOP, Donor, Fact
from scenarios.passages.naming import names_any
from scenarios.passages.subjects import completed, question_word, relation_of
from simulator.errors import BadInput
from simulator.retrieval.corpus import LangChainCorpus, Passage
from simulator.retrieval.index import best


class Library:
    """Without passages of its own, the corpus is all that the data's retriever, or LangChain's, has found."""

    def __init__(
        self, facts: Sequence[Fact], source: list[Passage] | LangChainCorpus, retriever: str
    ) -> None:
        self._tops = {} if source else {fact.id: fact.found or () for fact in facts}
        passages = source if isinstance(source, list) else self._ask_langchain(facts, source)
        if not source:
            passages = list(dict.fromkeys(passage for top in self._tops.values() for passage in top))
        # Ready-made passages alone are no corpus, but they give similarity its statistics.
        ready = [
            Passage("", "", text) for f in facts for level in f.ready.values() for text in level.passages
        ]
        if not passages and not ready:
            raise BadInput("The retriever found no passage for any question. Check that it has a corpus.")
        self.corpus = indexed(passages or ready, retriever)
        self.facts = [fact if fact.subject else completed(fact, self.top(fact)) for fact in facts]
        self._donors: dict[tuple[str, str], list[Donor]] = {}

    def top(self, fact: Fact) -> tuple[Passage, ...]:
        if fact.id not in self._tops:
            self._tops[fact.id] = tuple(self.corpus.search(fact.question, TOP))
        return self._tops[fact.id]

    def similarities(self, fact: Fact, texts: Sequence[str]) -> list[float]:
        return self.corpus.index.similarities(fact.question, texts)

    def donors(self, fact: Fact) -> list[Donor]:
        """The passages that answer other questions of its relation, the closest to this question first."""
        key = next((key for key in _likenesses(fact) if len(self._alike[key]) > 1), ("", ""))
        if key not in self._donors:
            others = (other for other in self._alike[key] if not other.several)
            self._donors[key] = [Donor(f, p) for f in others for p in self.top(f) if f.is_gold(p)]
        donors = [donor for donor in self._donors[key] if donor.fact.id != fact.id]
        scores = self.corpus.index.scores(fact.question)[[self._places[donor.passage] for donor in donors]]
        return [donors[place] for place in best(scores, len(donors))]

    def introductions(self, fact: Fact) -> Iterator[Passage]:
        """Passages about the fact's object: those with its name as their title, then those that name it."""
        for title in filter(None, (fact.answer_title, fact.answers[0])):
            yield from self._by_title.get(title.casefold(), ())
        yield from (
            p for p in self.corpus.search(fact.answers[0], TOP) if names_any(p.shown, fact.answers[:1])
        )

    def _ask_langchain(self, facts: Sequence[Fact], source: LangChainCorpus) -> list[Passage]:
        self._tops = {fact.id: tuple(source.search(fact.question, TOP)) for fact in facts}
        objects = [source.search(name, TOP) for name in dict.fromkeys(fact.answers[0] for fact in facts)]
        return list(dict.fromkeys(passage for found in (*self._tops.values(), *objects) for passage in found))

    @cached_property
    def _alike(self) -> dict[tuple[str, str], list[Fact]]:
        alike = defaultdict(list)
        for fact in self.facts:
            for key in _likenesses(fact):
                alike[key].append(fact)
        return alike

    @cached_property
    def _places(self) -> dict[Passage, int]:
        return {passage: place for place, passage in enumerate(self.corpus.passages)}

    @cached_property
    def _by_title(self) -> dict[str, list[Passage]]:
        wanted = {title.casefold() for fact in self.facts for title in (fact.answer_title, fact.answers[0])}
        found = defaultdict(list)
        for passage in self.corpus.passages:
            if passage.title and passage.title.casefold() in wanted:
                found[passage.title.casefold()].append(passage)
        return found


def _likenesses(fact: Fact) -> list[tuple[str, str]]:
    """What it may share with other questions, from the closest. A named relation is never widened."""
    keys = [("relation", relation_of(fact)), ("word", "" if fact.relation else question_word(fact))]
    return [key for key in keys if key[1]]
