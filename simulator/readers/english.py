"""The little English that the readers know."""

import re
from collections.abc import Sequence


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARTICLES = words("a an the")
QUESTION_WORDS = words("where what who which why how when is are was were does do did can will")
NEGATIONS = words("not no never neither nor")
PRONOUNS = words("he she it they his her its their")
MOVES = words("went goes go gone going moved moves travelled traveled journeyed walked returned")
GIVES = words("gave gives give handed passed")
VERBS = (
    MOVES
    | GIVES
    | words(
        "is 's are am was were be been has have had will would did does do can could might may must "
        "took got left put picked grabbed dropped discarded received carries holds lives lived fears : ="
    )
)
FILLER = (
    ARTICLES
    | PRONOUNS
    | words(
        "ok okay sure yes well hmm um oh hello hi thanks thank sorry please understood noted alright right "
        "i you your my me we let think believe guess say says said see that this there here "
        "answer answers final correct response reply assistant question story stories text context "
        "according based given location place current currently located named called ai "
        "last now still also back again "
        "probably likely most maybe perhaps actually just only both finally afterwards later following "
        "in at on to of for with as inside into and then but so because after before"
    )
)

_UNSURE = re.compile(
    r"\b(?:(?:not|dont) (?:\w+ )?(?:know|known|sure|certain|clear|tell|told|say|said|remember|recall"
    r"|determined?|mention(?:ed)?|specif(?:y|ied)|stated?|provided?)"
    r"|(?:no|not enough|insufficient|not have(?: \w+){0,2}) (?:idea|information|mention|clue|way)"
    r"|(?:unable|impossible|not possible|hard) to (?:say|tell|know|determine|answer)"
    r"|(?:nobody|no one) knows|can not answer|unknown|unsure|unclear|uncertain|unspecified|dunno|idk)\b"
)
_IRREGULAR = [("gray", "grey"), ("mouse", "mice"), ("goose", "geese"), ("person", "people")]
_OTHER_SPELLING = dict(_IRREGULAR) | {second: first for first, second in _IRREGULAR}


def is_unsure(tokens: Sequence[str]) -> bool:
    return _UNSURE.search(" ".join(token if token[0].isalnum() else "," for token in tokens)) is not None


def spellings(word: str) -> list[str]:
    """Plurals and variants. Some are not English, which is harmless: no reply holds them."""
    if word in _OTHER_SPELLING:
        return [_OTHER_SPELLING[word]]
    if len(word) < 3 or not word.isalpha():
        return []
    if word.endswith(("f", "fe")):
        return [word + "s", word[: word.rindex("f")] + "ves"]
    if word.endswith("y"):
        return [word + "s", word[:-1] + "ies"]
    return [word + ("es" if word.endswith(("s", "x", "ch", "sh", "o")) else "s"), word + "s"]
