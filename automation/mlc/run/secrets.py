"""Secrets reach steps, and nothing that we store or print.

`Secrets.mask` hides them in what is shown. `Secrets.to_references` hides the same ones in what is
read back later, behind a name such as `<<<secret:HF_TOKEN>>>` by which a later run fills them in.
"""

from __future__ import annotations

import os

from mlc.resolve.secret_names import CREDENTIAL, MODEL_TOKEN, kind_of_name
from mlc.resolve.values import FALSE_WORDS, TRUE_WORDS, map_text, strings_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re
    from collections.abc import Callable, Iterator, Mapping
    from typing import Any

    # Given a secret, and whether its place shows it to be one, the text to put there.
    Replace = Callable[[str, bool], str]
    IsRead = Callable[[str], bool]

MASK = "***"
# Holds `values_for` the file of `--mlc_input_file`, as JSON.
INPUT_FILE_VARIABLE = "MLCRUN_INPUT_FILE_SECRET"
# Anything shorter is a switch or a number, and masking it would garble unrelated text.
MIN_LENGTH = 4
_OPENING = "<<<secret:"
_REFERENCE = _OPENING + "([^<>]+)>>>"
_LONGEST_URL = 8192
_UNCOMMON_LENGTH = 8
_UNMISTAKABLE_LENGTH = 12


def referenced_keys(value: Any) -> list[str]:
    return sorted({part.partition(">>>")[0] for part in repr(value).split(_OPENING)[1:]})


class Secrets:
    """The secrets that a command has met. `is_read` tells if a script of its names a variable."""

    def __init__(self, is_read: IsRead | None = None) -> None:
        self.by_key: dict[str, str] = {}
        self.given: set[str] = set()  # those that the user supplied, and no script made
        self._is_read = is_read or (lambda _: False)
        self._key_of: dict[str, str] = {}
        self._kinds: dict[str, str] = {}
        self._credentials: set[str] = set()  # the secrets that are more than an UNCLEAR name
        self._holders: set[tuple[str, str]] = set()  # each secret with a key that it is under
        self._declared: set[str] = set()  # the values of inputs declared `secret`
        self._ambient: set[str] = set()  # the secrets that only the process's environment has
        self._model_tokens: dict[str, str] = {}  # entries of mlcrun 0.1.0 refer to these too
        self._checks: dict[str, str] = {}
        self._pattern: re.Pattern[str] | None = None

    @classmethod
    def of_command(cls, flags: Mapping[str, Any], is_read: IsRead | None = None) -> Secrets:
        """The secrets of this process's environment and of a command's flags."""
        secrets = cls(is_read)
        secrets.learn_environment(os.environ)
        secrets.learn(flags)
        secrets.learn_assignments(flags)
        secrets.given.update(secrets._key_of)
        return secrets

    def add(self, key: str, value: object, kind: str = CREDENTIAL) -> None:
        text = str(value)
        is_switch = text.lower() in TRUE_WORDS or text.lower() in FALSE_WORDS
        if len(text) < MIN_LENGTH or is_switch or "<<<" in text:
            return
        self._holders.add((key, text))
        for name, spelling in _spellings(key, text).items():
            self.by_key[name] = spelling
            self._ambient.discard(spelling)
            if kind == CREDENTIAL:
                self._credentials.add(spelling)
            if spelling not in self._key_of:
                self._key_of[spelling], self._pattern = name, None

    def learn(self, values: Mapping[str, Any]) -> None:
        """Note every value, at any depth, that its key or its place in a URL marks as a secret."""
        for key, value in values.items():
            if (
                type(value) is str
                and self._kinds.get(key) == ""
                and "@" not in value
                and "://" not in value
            ):
                continue  # as nearly all are
            if isinstance(value, dict):
                self.learn(value)
                continue
            if (kind := self._kinds.get(key)) is None:
                kind = self._kinds[key] = kind_of_name(str(key))
            for text in (value,) if type(value) is str else strings_in(value):
                if "@" in text and "://" not in text and str(key).lower().endswith("proxy"):
                    text = f"http://{text}"
                self._hide_in_urls(text, lambda secret, _: secret)
            if kind == MODEL_TOKEN:
                self._model_tokens[key] = str(value)
            elif kind and isinstance(value, str | int):
                self.add(key, value, kind)
            elif kind:
                for number, text in enumerate(strings_in(value), 1):
                    self.add(f"{key} ({number})", text, kind)
                    self._holders.add((key, text))

    def learn_assignments(self, flags: Mapping[str, Any]) -> None:
        """Note the credentials inside flags' values, as in `-e HF_TOKEN=…` or `--api-key …`."""
        for text in strings_in(flags):
            if "=" in text or "--" in text:
                for name, value in _assignments(text):
                    # A variable or a path only says where the credential is.
                    if kind_of_name(name) == CREDENTIAL and value[:1] not in "$`/~-":
                        is_taken = self.by_key.get(name, value) != value
                        self.add(f"{name} ({len(self.by_key)})" if is_taken else name, value)

    def learn_environment(self, environ: Mapping[str, Any]) -> None:
        """Like `learn`, for values that are at hand whether or not the run has any use for them."""
        known = set(self._key_of)
        self.learn(environ)
        self._ambient |= self._key_of.keys() - known

    def learn_input(self, flag: str, variable: str, value: Any, *, declared: bool = False) -> None:
        """Note the value of a script's flag, which sets `variable`."""
        texts = [str(value), *strings_in(value)]
        if declared:
            self.add(variable, value)
            self._declared.update(texts)
        self.learn({variable: value})
        held = [text for text in texts if (variable, text) in self._holders]
        self._holders.update((flag, text) for text in held)
        self.given.update(held)

    def mask(self, value: Any, *, is_data: bool = False) -> Any:
        """`value`, which is text or any JSON, with `***` in each secret's place.

        In data, as a mapping's values always are, a short password that is there by chance stays.
        """
        if not self._may_hold(value):
            return value
        return self._hide(value, lambda _secret, _placed: MASK, "" if is_data else None)

    def to_references(self, value: Any) -> Any:
        """`value` with a name in each secret's place.

        Where the text may be no credential, or only happen to equal one, the name ends in a check
        of it. Cache keys then tell its values apart, and no other value is filled in for it.
        """

        def refer(secret: str, placed: bool) -> str:
            name = self._key_of[secret]
            if not (placed and secret in self._credentials):
                name += f"#{self._check(secret)}"
                self.by_key[name] = secret
            return f"{_OPENING}{name}>>>"

        return self._hide(value, refer, "") if self._may_hold(value) else value

    def value_of(self, reference: str) -> str | None:
        """The present value for a reference's name, unless it fails the name's check."""
        if reference in self.by_key:
            return self.by_key[reference]
        key, _, check = reference.partition("#")
        value = self.by_key.get(key, self._model_tokens.get(key))
        return None if value is None or (check and check != self._check(value)) else value

    def values_for(self, value: Any) -> dict[str, str]:
        """What the names in `value` stand for, to hand to a process that calls `filled_in`."""
        return {key: self.value_of(key) or "" for key in referenced_keys(value)}

    def lacking(self, value: Any) -> list[str]:
        """The secrets that `value` refers to, and that are absent now or fail their check."""
        keys = [key for key in referenced_keys(value) if self.value_of(key) is None]
        return list(dict.fromkeys(key.partition("#")[0] for key in keys))

    def from_references(self, value: Any) -> Any:
        """Fill in the present secrets. A URL whose credential is lacking loses its whole login."""

        def fill(match: re.Match[str]) -> str:
            return self.value_of(match[1]) or self.value_of(match[1].partition("#")[0]) or ""

        def filled(text: str) -> str:
            if _OPENING not in text:
                return text
            import re

            for login in re.findall(rf"://([^/@<\s]*{_REFERENCE}[^/@]*@)", text):
                if any(self.value_of(key) is None for key in referenced_keys(login)):
                    text = text.replace(login[0], "")
            return re.sub(_REFERENCE, fill, text)

        return map_text(value, filled)

    def left_out_by_name(self, inputs: Mapping[str, Any]) -> list[str]:
        """The inputs that are in no cache key only because their names look like credentials."""
        guessed = self._credentials - self._declared
        return [
            name
            for name, value in (inputs.items() if guessed else ())
            if any(
                t in guessed and (name, t) in self._holders
                for t in (str(value), *strings_in(value))
            )
        ]

    def split_unfinished(self, text: str) -> tuple[str, str]:
        """Mask streamed text, holding back an end that may be the first part of a secret or URL."""
        end = len(text)
        if ":" in (tail := text[-_LONGEST_URL:]) and not text[-1].isspace():
            word = tail.rsplit(None, 1)[-1]
            # The first letters of the scheme may have been shown already.
            is_scheme = "http:".endswith(word[-5:]) or "https:".endswith(word[-6:])
            if is_scheme or "://" in word or word.endswith(":/"):
                end -= len(word)
        text, url = self.mask(text[:end]), text[end:]
        held = 0
        for secret in () if url else list(self._key_of):
            start = text.find(secret[0], max(0, len(text) - len(secret) + 1))
            while start >= 0 and not secret.startswith(text[start:]):
                start = text.find(secret[0], start + 1)
            held = max(held, len(text) - start if start >= 0 else 0)
        return text[: len(text) - held], text[len(text) - held :] + url

    def _may_hold(self, value: Any) -> bool:
        """Rule out most values quickly. A backslash means that `repr` may have changed a secret."""
        text = repr(value)
        return "://" in text or any(secret in text or "\\" in text for secret in list(self._key_of))

    def _hide(self, value: Any, replace: Replace, name: str | None = None) -> Any:
        """The one search for secrets. `name` is the key that `value` is under; prose has none."""
        if isinstance(value, dict):
            return {
                self._hide_in_urls(key, replace) if type(key) is str else key: self._hide(
                    item, replace, key
                )
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._hide(item, replace, name) for item in value]
        if str(value) in self._key_of and (name, str(value)) in self._holders:
            return replace(str(value), True)
        if not isinstance(value, str):
            return value
        text = self._hide_in_urls(value, replace)
        if not any(secret in text for secret in list(self._key_of)):
            return text
        return self._hide_known(text, replace, name is not None)

    def _hide_in_urls(self, text: str, replace: Replace) -> str:
        if "://" not in text or not ("@" in text or "=" in text):
            return text
        from mlc_cache.credentials import replace_credentials

        def found(name: str, secret: str) -> str:
            if secret not in self._key_of:
                # One host may have two logins.
                others = sum(key == name or key.startswith(f"{name} (") for key in self.by_key)
                name += f" ({others + 1})" if others else ""
                self.add(name, secret)
                self.by_key[name], self._key_of[secret] = secret, name  # also if it is short
            self.by_key.setdefault(name, secret)
            self._credentials.add(secret)
            return replace(secret, True)

        return replace_credentials(text, found)

    def _hide_known(self, text: str, replace: Replace, is_data: bool) -> str:
        import re

        def found(match: re.Match[str]) -> str:
            is_secret = match[0] in self._key_of and not self._is_coincidence(match, is_data)
            return replace(match[0], False) if is_secret else match[0]

        if (pattern := self._pattern) is None:
            secrets = [secret for secret in list(self._key_of) if len(secret) >= MIN_LENGTH]
            longest_first = map(re.escape, sorted(secrets, key=len, reverse=True))
            pattern = self._pattern = re.compile("|".join([_REFERENCE, *longest_first]))
        return pattern.sub(found, text)

    def _is_coincidence(self, match: re.Match[str], is_data: bool) -> bool:
        """Whether a short password is there by chance, as `1234` is in `batch-1234`."""
        import re

        secret, text = match[0], match.string
        if len(secret) >= _UNMISTAKABLE_LENGTH:
            return False
        if is_data and text[0] == "/" and os.path.exists(text):
            return True
        is_word = secret.isdigit() or (secret.isalpha() and secret[1:].islower())
        if not (is_word or (is_data and len(secret) < _UNCOMMON_LENGTH)):
            return False
        before, after = (
            text[max(match.start() - 1, 0) : match.start()],
            text[match.end() : match.end() + 2],
        )
        if re.match(r"[\w./-]", before) or re.match(r"[\w/-]|\.\w", after):
            return True
        keys = [key for key, value in list(self.by_key.items()) if value == secret]
        return is_data and secret in self._ambient and not any(map(self._is_read, keys))

    def _check(self, secret: str) -> str:
        """A short, slow hash: enough to tell two values apart, and costly to guess from."""
        if secret not in self._checks:
            from hashlib import pbkdf2_hmac

            self._checks[secret] = pbkdf2_hmac(
                "sha256", os.fsencode(secret), b"mlcrun", 50_000, 4
            ).hex()
        return self._checks[secret]


def filled_in(value: Any, values: Mapping[str, str]) -> Any:
    secrets = Secrets()
    secrets.by_key.update(values)
    return secrets.from_references(value)


def _assignments(text: str) -> Iterator[tuple[str, str]]:
    """Yield each `NAME=VALUE` and `--NAME VALUE` of a command line or a list, outside URLs."""
    words = [word.strip("\"'") for word in text.replace(",", " ").replace(";", " ").split()]
    for word, following in zip(words, [*words[1:], ""], strict=False):
        rest = "" if "://" in word else word
        if rest.startswith("--") and "=" not in rest:
            yield rest[2:], following
        while "=" in rest:  # as in `--env=HF_TOKEN=…`
            name, _, rest = rest.partition("=")
            yield name.lstrip("-\"'"), rest.lstrip("\"'")


def _spellings(key: str, text: str) -> dict[str, str]:
    """A secret as it is, and as it reads inside and outside a URL."""
    if text.replace("_", "").replace("-", "").isalnum():
        return {key: text}
    from urllib.parse import quote, unquote

    encoded = quote(text, safe="", errors="surrogateescape")
    others = {f"{key} decoded": unquote(text), f"{key} encoded": encoded}
    return {key: text} | {name: other for name, other in others.items() if other != text}
