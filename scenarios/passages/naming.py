"""Whether a text names something. Every check against a leaked answer rests on this."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from simulator.readers.english import FILLER, VERBS, is_unsure, spellings
from simulator.readers.tokens import is_word, tokenize

Names = tuple[str, ...]
"""The usual name of one thing, then its aliases."""

_EDGE = r"[^\W_\u3040-\u30ff\u3400-\u9fff]"  # Chinese and Japanese mark no edge of a word
_SENTENCE_END = re.compile(r"(?<=[.!?])[\"'”’)]*\s+(?=[\"'“(]*[^\W_a-z])|\s*\n\s*|(?<=[。！？])")
_ABBREVIATION = re.compile(r"\b(?:[^\W\d_]|Mr|Mrs|Ms|Dr|St|Jr|Sr|Prof|Gen|Lt|Col|Rev|Mt|No|Co|Inc|vs|ca)\.$")
_REFUSAL = re.compile(
    r"\W*(?:none\W*$|(?:i am |i'm )?sorry|i apologi[sz]e|i (?:can ?not|can't|won't)|as an ai)"
)


def one_line(text: str) -> str:
    return " ".join(text.split())


def plain(text: str) -> str:
    """Without accents, so that Zürich is Zurich."""
    if text.isascii():
        return text
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


@lru_cache(maxsize=16_384)
def pattern_for(names: Names) -> re.Pattern[str]:
    """Finds any of the names in `plain` text, as whole words, however they are joined, also in the plural."""
    forms = []
    for name in sorted(filter(None, map(plain, names)), key=len, reverse=True):
        *words, last = re.findall(r"[^\W_]+[+#]*", name) or [name]
        if name.isupper() and len("".join([*words, last])) <= 3:  # Ontario's ON is not the word "on"
            form = "(?-i:" + r"\W*".join(map(re.escape, [*words, last])) + ")"
        else:
            endings = "|".join(map(re.escape, [*spellings(last.lower()), last]))
            form = r"[\W_]*".join([*map(re.escape, words), f"(?:{endings})"])
        forms.append(form)
    return re.compile(rf"(?<!{_EDGE})(?:{'|'.join(forms) or '(?!)'})(?!{_EDGE})", re.IGNORECASE)


def names_any(text: str, names: Names) -> bool:
    # Most texts hold no name's first word, which is far quicker to see than to compile and run the pattern.
    folded = _folded(text)
    return any(word in folded for word in _first_words(names)) and bool(
        pattern_for(names).search(plain(text))
    )


@lru_cache(maxsize=16_384)
def _folded(text: str) -> str:
    return plain(text).casefold()


@lru_cache(maxsize=65_536)
def _first_words(names: Names) -> frozenset[str]:
    firsts = [(re.findall(r"[^\W_]+", name) or [name])[0] for name in map(_folded, names)]
    return frozenset(form for word in firsts for form in (word, *spellings(word)))


def telling(names: Names) -> Names:
    """Without aliases such as `can` for Canada, which would make any text name it."""
    return (names[0], *(a for a in names[1:] if len(a) > 3 or (len(a) > 1 and not a.islower())))


def overlap(first: Names, second: Names) -> bool:
    """Whether a name of one thing holds a name of the other, as `film director` holds `director`."""
    return any(names_any(name, second) for name in first) or any(names_any(name, first) for name in second)


def distinct(names: Iterable[str]) -> Names:
    return tuple(dict.fromkeys(filter(None, map(one_line, names))))


def sentences(text: str) -> list[str]:
    found, start = [], 0
    for end in _SENTENCE_END.finditer(text):
        if "\n" in end[0] or not _ABBREVIATION.search(text[max(start, end.start() - 6) : end.start()]):
            found.append(text[start : end.end()].strip())
            start = end.end()
    return list(filter(None, [*found, text[start:].strip()]))


def whole_sentences(text: str) -> str:
    """Of a reply that was cut off."""
    found = sentences(text)
    return " ".join(found if found and re.search(r"[.!?。][\"'”’)]*$", found[-1]) else found[:-1])


def without_sentences_naming(text: str, names: Names) -> str:
    return " ".join(sentence for sentence in sentences(text) if not names_any(sentence, names))


def new_words(text: str, known: str) -> set[str]:
    """The words that carry meaning in `text` and that `known` lacks."""
    return set(filter(is_word, tokenize(text))) - set(tokenize(known)) - FILLER - VERBS


def declines(reply: str) -> bool:
    """Whether the reply is empty, or opens by refusing or by not knowing."""
    opening = "".join(sentences(reply)[:1]).replace("’", "'")
    return not opening or bool(_REFUSAL.match(opening.lower())) or is_unsure(tokenize(opening))
