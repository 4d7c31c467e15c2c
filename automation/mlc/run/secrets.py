"""Secrets reach steps, and nothing that we store or print."""

from __future__ import annotations

import os
import re

from mlc.resolve.values import FALSE_WORDS, TRUE_WORDS, strings_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

_ENDINGS = ("TOKEN", "PASSWORD", "SECRET", "_PAT", "API_KEY", "LICENSE_KEY")
_REFERENCE = r"<<<secret:([^<>]+)>>>"
MASK = "***"
# Anything shorter is a switch or a number, and masking it would garble unrelated text.
MIN_LENGTH = 4


def is_secret_key(name: str) -> bool:
    return f"_{name}".upper().endswith(_ENDINGS)


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: map_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


class Secrets:
    def __init__(self) -> None:
        self.by_key: dict[str, str] = {}
        self._key_of: dict[str, str] = {}
        self._ordinary: set[str] = set()
        self._pattern: re.Pattern[str] | None = None

    def add(self, key: str, value: object) -> None:
        text = str(value)
        if len(text) < MIN_LENGTH or text.lower() in TRUE_WORDS | FALSE_WORDS or "<<<" in text:
            return
        self.by_key[key] = text
        if text not in self._key_of:
            self._key_of[text] = key
            longest_first = sorted(self._key_of, key=len, reverse=True)
            self._pattern = re.compile("|".join(map(re.escape, longest_first)))

    def learn(self, values: Mapping[str, Any]) -> None:
        """Note every value, at any depth, whose key marks it as a secret."""
        for key, value in values.items():
            if isinstance(value, dict):
                self.learn(value)
                continue
            for text in (value,) if type(value) is str else strings_in(value):
                if "://" in text and ("@" in text or "?" in text):
                    self._learn_from_url(text)
            if key not in self._ordinary:
                if not is_secret_key(key):
                    self._ordinary.add(key)
                elif isinstance(value, str | int):
                    self.add(key, value)

    def _learn_from_url(self, url: str) -> None:
        from mlc_cache.urls import secrets_in

        for key, secret in secrets_in(url).items():
            self.add(key, secret)

    def mask(self, value: Any) -> Any:
        pattern = self._pattern
        return map_text(value, lambda text: pattern.sub(MASK, text)) if pattern else value

    def to_references(self, value: Any) -> Any:
        """Put in each secret's place the name under which a later run can find it again."""
        pattern = self._pattern
        if not pattern:
            return value

        def refer(match: re.Match[str]) -> str:
            return f"<<<secret:{self._key_of[match[0]]}>>>"

        def with_references(text: str) -> str:
            changed = pattern.sub(refer, text)
            # A password such as `postgres` may be part of a real path, which must stay as it is.
            return text if changed != text and text[0] == "/" and os.path.exists(text) else changed

        return map_text(value, with_references)

    def from_references(self, value: Any) -> Any:
        def fill(match: re.Match[str]) -> str:
            return self.by_key.get(match[1], "")

        return map_text(value, lambda text: re.sub(_REFERENCE, fill, text))

    def split_unfinished(self, text: str) -> tuple[str, str]:
        """Mask streamed text, holding back an end that may be the first part of a secret."""
        text = self.mask(text)
        held = 0
        for secret in self._key_of:
            start = text.find(secret[0], max(0, len(text) - len(secret) + 1))
            while start >= 0 and not secret.startswith(text[start:]):
                start = text.find(secret[0], start + 1)
            held = max(held, len(text) - start if start >= 0 else 0)
        return text[: len(text) - held], text[len(text) - held :]


def referenced_keys(value: Any) -> list[str]:
    text = repr(value)
    return sorted(set(re.findall(_REFERENCE, text))) if "<<<secret:" in text else []
