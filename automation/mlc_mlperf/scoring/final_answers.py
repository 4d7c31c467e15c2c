"""Finds the answer in a model's reasoning, by the patterns that MLCommons' scorers use."""

from __future__ import annotations

import re


def unlisted(text: str) -> str:
    """Text that was printed as a list of one string."""
    listed = re.fullmatch(r"""\[(?=['"]).?(.*?)['"]\]""", text, re.DOTALL)
    return listed[1].strip() if listed else text


def unescaped(text: str) -> str:
    return text.replace("\\n", "\n").replace("\\'", "'")


def stated_letter(text: str, last: str) -> str | None:
    """The last choice from A to `last` that follows the word "answer"."""
    stated = rf"\b(?:final\s*)?answer\b\s*[:=]?\s*\(?\s*([A-{last}])\s*\)?(?:\s*$|[^A-Z])"
    return _last(stated, text)


def lone_letter(text: str, last: str) -> str | None:
    """Only among ten choices does the last letter that stands alone count, be it "a" or "I"."""
    return _last(r"\b([A-J])\b", text) if last == "J" else None


def integer(text: str) -> int | None:
    """From 0 to 999, as in the AIME: the last that is boxed, or else the last that is stated."""
    digits = _last(r"(?-i:\\boxed)\{\s*(\d+)\s*\}", text) or _last(r"answer:\s*(\d+)(?!\.)\b", text)
    return int(digits) if digits and float(digits) <= 999 and len(digits) < 4000 else None


def boxed(text: str) -> str | None:
    """What the last `\\boxed{…}` holds, if it is closed."""
    _, opening, rest = text.rpartition("\\boxed{")
    depth = 1
    for brace in re.finditer("[{}]", rest if opening else ""):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return rest[: brace.start()].strip()
    return None


def _last(pattern: str, text: str) -> str | None:
    found: list[str] = re.findall(pattern, text, re.IGNORECASE)
    return found[-1] if found else None
