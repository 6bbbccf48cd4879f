"""Answers tasks 1 to 3 from the text alone. It shares no code with the reader or the world."""

import re


def solve(text, question):
    trails, holders = {}, {}
    for sentence in text.removesuffix(".").split(". "):
        person, verb = sentence.split()[:2]
        noun = sentence.split(" the ")[1].removesuffix(" there")
        if " to the " in sentence:
            for mover in [person, *(thing for thing, holder in holders.items() if holder == person)]:
                trails.setdefault(mover, []).append(noun)
        elif verb in ("put", "dropped", "discarded", "left"):
            del holders[noun]
        else:
            holders[noun] = person
            if person in trails and trails.get(noun, [])[-1:] != trails[person][-1:]:
                trails.setdefault(noun, []).append(trails[person][-1])
    subject, later = re.fullmatch(
        r"Where (?:is|was) (?:the )?(.+?)(?: before the (.+))?\?", question
    ).groups()
    trail = trails[subject]
    if later is None:
        return trail[-1]
    return trail[max(step for step, place in enumerate(trail) if place == later) - 1]


def solves(story):
    return solve(story.text, story.question.text) == story.question.expected
