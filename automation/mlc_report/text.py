"""Formatting numbers, labels and users' text for reports."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

SEPARATOR = " · "


def figure(value: float) -> str:
    """Format a number with four significant digits, or as a whole number from 1,000 up."""
    return f"{value:,.0f}" if 999.95 <= abs(value) < 1e15 else f"{value:.4g}"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """Escape control characters, so that a value cannot control the terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def distinct_labels(names: Sequence[str], details: Sequence[Mapping[str, str]]) -> list[str]:
    """Add to equal names the first of their details that tell them apart, or else a number.

    `details` has a mapping for each name, with the most telling key first.
    """
    labels = list(names)
    for key in dict.fromkeys(key for each in details for key in each):
        for group in _equal_labels(labels):
            values = [details[index].get(key, "") for index in group]
            for index, value in zip(group, values, strict=True):
                if value and len(set(values)) > 1:
                    labels[index] = SEPARATOR.join(filter(None, (labels[index], value)))
    while groups := _equal_labels(labels):
        for number, index in enumerate(groups[0], 1):
            labels[index] = f"{labels[index]} #{number}".lstrip()
    return labels


def _equal_labels(labels: Sequence[str]) -> list[list[int]]:
    groups: dict[str, list[int]] = {}
    for index, label in enumerate(labels):
        groups.setdefault(label, []).append(index)
    return [group for group in groups.values() if len(group) > 1]
