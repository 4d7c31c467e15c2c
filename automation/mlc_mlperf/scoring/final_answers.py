"""Extracts the final answer from a model's reasoning, with the same results as MLCommons' scorers.

A model can emit thousands of spaces in a row, so no pattern here has two ways to match them.
"""

from __future__ import annotations

import re


def strip_list_brackets(text: str) -> str:
    """Turn `['text']`, a printed list of one string, into `text`."""
    is_list = text.startswith(("['", '["')) and text.endswith(("']", '"]'))
    return text[2:-2].strip() if is_list else text


def unescape(text: str) -> str:
    return text.replace("\\n", "\n").replace("\\'", "'")


def stated_letter(text: str, last: str) -> str | None:
    """Return the last choice from A to `last` that follows the word "answer"."""
    stated = rf"\b(?:final\s*)?answer\b\s*(?:[:=]\s*)?(?:\(\s*)?([A-{last}])\s*\)?(?:$|[^A-Z])"
    return _last_match(stated, text)


def lone_letter(text: str, last: str) -> str | None:
    """Return the last letter that stands alone, even "a" or "I". Only for ten choices (A to J)."""
    return _last_match(r"\b([A-J])\b", text) if last == "J" else None


def integer(text: str) -> int | None:
    """Return AIME's answer, from 0 to 999: the last boxed number, or else the last stated one."""
    digits = _last_match(r"(?-i:\\boxed)\{\s*(\d+)\s*\}", text) or _last_match(
        r"answer:\s*(\d+)(?!\.)\b", text
    )
    try:
        return int(digits) if digits and int(digits) <= 999 else None
    except ValueError:  # more digits than Python converts
        return None


def boxed(text: str) -> str | None:
    """Return the content of the last `\\boxed{…}`, or None if its brace is never closed."""
    _, opening, rest = text.rpartition("\\boxed{")
    depth = 1
    for brace in re.finditer("[{}]", rest if opening else ""):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return rest[: brace.start()].strip()
    return None


def _last_match(pattern: str, text: str) -> str | None:
    found: list[str] = re.findall(pattern, text, re.IGNORECASE)
    return found[-1] if found else None
