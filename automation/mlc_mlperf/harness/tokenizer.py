"""A language model's tokenizer, which loads without PyTorch or the weights."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from mlc_mlperf.errors import MlperfError

if TYPE_CHECKING:
    from mlc_mlperf.harness.workload import Workload

_HINT = "keep the tokenizer's files (tokenizer.json) in the model's folder"


class Tokenizer(Protocol):
    def encode(self, text: str, special_tokens: bool = True) -> list[int]: ...

    def decode(self, ids: Sequence[int], special_tokens: bool = False) -> str: ...

    def vocabulary(self) -> dict[str, int]:
        """Return each token's id by its spelling, which is in the tokenizer's own alphabet."""


def open_tokenizer(workload: Workload) -> Tokenizer:
    """Return the model's tokenizer, loaded once: by transformers if installed, else from JSON."""
    return _open(workload.tokenizer or workload.model)


def end_tokens(workload: Workload) -> list[int]:
    """Return the ids that end an answer, from the config files of the model and the tokenizer."""
    tokens: list[int] = []
    for folder in filter(None, (workload.model, workload.tokenizer)):
        for path in (Path(folder, "generation_config.json"), Path(folder, "config.json")):
            if path.is_file():
                try:
                    ids = json.loads(path.read_text(encoding="utf-8-sig")).get("eos_token_id")
                except (ValueError, AttributeError):
                    hint = "fix it, or download the model again"
                    raise MlperfError(f"`{path}` is not a JSON object", hint=hint) from None
                tokens += [ids] if isinstance(ids, int) else ids or []
    return list(dict.fromkeys(tokens))


@cache
def _open(folder: str) -> Tokenizer:
    return _FromTransformers(folder) if find_spec("transformers") else _FromJson(folder)


class _FromTransformers:
    def __init__(self, folder: str) -> None:
        from transformers import AutoTokenizer

        try:
            self._tokenizer = AutoTokenizer.from_pretrained(folder, local_files_only=True)
        except (OSError, ValueError, TypeError) as error:
            raise _no_tokenizer(folder, error) from None
        # Given only a config, transformers makes up a tokenizer that knows no words.
        if len(self._tokenizer) <= len(self._tokenizer.all_special_ids):
            raise _no_tokenizer(folder, "")

    def encode(self, text: str, special_tokens: bool = True) -> list[int]:
        encoded = self._tokenizer(text, add_special_tokens=special_tokens, verbose=False)
        return list(encoded["input_ids"])

    def decode(self, ids: Sequence[int], special_tokens: bool = False) -> str:
        return str(self._tokenizer.decode(list(ids), skip_special_tokens=not special_tokens))

    def vocabulary(self) -> dict[str, int]:
        return dict(self._tokenizer.get_vocab())


class _FromJson:
    def __init__(self, folder: str) -> None:
        import tokenizers

        path = Path(folder, "tokenizer.json") if Path(folder).is_dir() else folder
        try:
            self._tokenizer = tokenizers.Tokenizer.from_file(str(path))
        except Exception as error:  # the library raises nothing narrower
            raise _no_tokenizer(folder, error) from None
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def encode(self, text: str, special_tokens: bool = True) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=special_tokens).ids)

    def decode(self, ids: Sequence[int], special_tokens: bool = False) -> str:
        return str(self._tokenizer.decode(list(ids), skip_special_tokens=not special_tokens))

    def vocabulary(self) -> dict[str, int]:
        return dict(self._tokenizer.get_vocab())


def _no_tokenizer(folder: str, cause: object) -> MlperfError:
    details = str(cause).strip().splitlines()[:1]
    return MlperfError(f"`{folder}` has no tokenizer", details=details, hint=_HINT)
