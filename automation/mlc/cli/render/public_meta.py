"""A script's meta as help, `show` and a README may print it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mlc.catalog.offered_inputs import OFFER_INPUTS
from mlc.resolve.secret_names import is_secret_key
from mlc.run.secrets import MASK, Secrets

if TYPE_CHECKING:
    from mlc.catalog.script import Script
    from mlc.resolve.values import Data


def public_meta(script: Script) -> Data:
    """Return a script's meta with the secrets in its variables and defaults masked."""
    meta = {**script.meta}
    if meta.get("inputs") and meta.get("sealed") and not script.problem:
        meta["inputs"] = {name: _masked_input(name, i) for name, i in meta["inputs"].items()}
    if OFFER_INPUTS in meta:
        meta[OFFER_INPUTS] = {
            owner: {name: _masked_input(name, body) for name, body in inputs.items()}
            for owner, inputs in meta[OFFER_INPUTS].items()
        }
    return dict(Secrets().mask(_masked_variables(meta)))


def _masked_input(name: str, declared: Data | None) -> Data | None:
    if not declared or not declared.get("default"):
        return declared
    hidden = declared.get("secret") or any(map(is_secret_key, (name, declared.get("env") or "")))
    return {**declared, "default": MASK} if hidden else declared


def _masked_variables(value: Any, parent: str = "") -> Any:
    if isinstance(value, list):
        return list(map(_masked_variables, value))
    if not isinstance(value, dict):
        return value
    is_table = parent in ("env", "default_env", "const")
    return {
        key: MASK if is_table and item and is_secret_key(key) else _masked_variables(item, key)
        for key, item in value.items()
    }
