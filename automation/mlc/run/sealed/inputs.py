"""Binding a request to a sealed script's declared inputs. Whatever has no place is refused."""

from __future__ import annotations

from mlc.errors import Unsupported, UsageError, did_you_mean
from mlc.resolve.choices import CHOICE_VARIATIONS, only_meaning, split_choices
from mlc.resolve.engine_flags import CARRIED, FOR_EVERY_SCRIPT, SPELLINGS
from mlc.resolve.inputs import declared_inputs, to_env
from mlc.resolve.tags import parse_tags
from mlc.resolve.values import as_list, matching_keys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from mlc.resolve.inputs import Input
    from mlc.resolve.values import Data
    from mlc.run.frame import Frame


class Binding:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.meta = frame.script.meta
        self.declarations: Data = self.meta.get("inputs") or {}
        self.selector = frame.request.selector
        self.given: Data = {}
        self.choices: Data = {}  # the values that may stand in rows
        self.engine_flags: Data = {}
        # A community script passes its dependencies keys that were meant for another library's.
        self._open_caller = frame.parent is not None and not frame.parent.script.sealed
        self._lacking: list[Unsupported] = []
        self._chosen_flags: Data = {}
        self._read_declarations()
        self._learn_secrets()
        if frame.offers or CHOICE_VARIATIONS in self.meta:
            self._bind_choices()
        settled = dict(self.given)
        self._bind()
        self.given.update(settled)  # A flag may have chosen an offer in place of the given one.

    def _read_declarations(self) -> None:
        self.declared = declared_inputs({"inputs": self.declarations})
        own = [item for item in self.declared.values() if not item.owners]
        # Of offers' flags that share a spelling, a chosen offer's has it, or else the first.
        offered = [item for item in reversed(self.declared.values()) if item.owners]
        offered.sort(key=lambda item: item.name in self._chosen_flags)
        self._by_env = {item.env: item for item in (*offered, *own) if item.env}
        self._by_flag = {n: item for item in (*offered, *own) for n in (*item.aliases, item.name)}
        self._by_flag.update({item.name: item for item in own})

    def _tables(self) -> list[tuple[Data, dict[str, Input]]]:
        """The request's values, each with the inputs that take them, the weakest first."""
        request = self.frame.request
        variables = request.variables
        return [
            (variables.env, self._by_env),
            (request.flags, self._by_flag),
            (variables.const, self._by_env),
        ]

    def _learn_secrets(self) -> None:
        """Note the secret inputs first, since a request that is then refused is recorded too."""
        secrets = self.frame.session.secrets
        for values, inputs in self._tables():
            for key, value in values.items():
                if (item := inputs.get(key)) and item.secret and value not in (None, ""):
                    secrets.learn_input(item.name, item.env or item.name, value, declared=True)

    def starting_env(self) -> Data:
        """Return the defaults, overridden by an open caller's values for the declared variables."""
        env = {key: to_env(i.default) for key, i in self._by_env.items() if i.default is not None}
        return {**env, **self._inherited_env()}

    def _inherited_env(self) -> Data:
        inherited = self.frame.invocation.inherited
        return {
            key: source[key]
            for source in (inherited.env, inherited.const)
            for key in self._by_env
            if source.get(key) not in (None, "")
        }

    def given_env(self) -> Data:
        items = ((self.declared[name], value) for name, value in self.given.items())
        return {item.env: to_env(value) for item, value in items if item.env}

    def final_inputs(self, env: Data) -> Data:
        """Return every input's value once variations are applied, and update `env` to match."""
        inputs: Data = {}
        for name, item in self.declared.items():
            value = self.given.get(name)
            if value is None:
                value = self._value_from(env, item)
            if value is None and item.required and not self.frame.pending.steps:
                raise UsageError(f"`{self.meta['alias']}` needs `--{name}`", hint=item.description)
            if item.env and value is not None:
                env[item.env] = to_env(value)
            inputs[name] = item.default if value is None and item.default == "" else value
        return inputs

    def _value_from(self, env: Data, item: Input) -> Any:
        """The value of an input that was not given."""
        text = env.get(item.env) if item.env else item.default
        if text in (None, "") or (item.owners and self._by_env.get(item.env) is not item):
            return None
        # An offer that may not be chosen must not refuse a variable. It reads it if it is.
        is_undecided = item.owners and item.name not in self._chosen_flags and not item.secret
        return text if is_undecided else self._parse(item, text)

    def _bind_choices(self) -> None:
        """Bind the inputs that choose first, since the choice decides how other flags are read."""
        request, offers = self.frame.request, self.frame.offers
        bodies = {name: body for name, body in self.declarations.items() if body}
        names = {n for n, b in bodies.items() if b.get("choices_from") or b.get("as_variation")}
        for values, inputs in self._tables():
            self._bind_all(values, {key: i for key, i in inputs.items() if i.name in names})
        self._lacking.clear()  # `_bind` finds these again, beside the other flags' mistakes.
        self._bind_variations()
        if offers:
            self._chosen_flags = offers.settle(self.given, request.flags)
            self.declarations = {**self.declarations, **self._chosen_flags}
            self._read_declarations()
        inherited = self._inherited_env()
        for name in names:
            if value := self.given.get(name) or inherited.get(self.declared[name].env):
                self.choices[name] = value

    def _bind_variations(self) -> None:
        """Turn each variation that names a choice into its flag."""
        self.selector = parse_tags(str(self.selector))
        self.selector.variations, choices = split_choices(self.meta, self.selector.variations)
        for word, meanings in choices.items():
            name, text = only_meaning(word, meanings)
            value = self._parse(self.declared[name], text)
            if self.given.setdefault(name, value) != value:
                raise UsageError(
                    f"`_{word}` and `--{name}={self.given[name]}` exclude each other",
                    hint="keep one of them",
                )

    def _bind(self) -> None:
        request = self.frame.request.flags
        strays = [f"env.{key}" for key in self._bind_all(request.get("env"), self._by_env)]
        for flag in self._bind_all(request, self._by_flag):
            if SPELLINGS.get(flag, flag) in FOR_EVERY_SCRIPT or flag in CARRIED:
                self.engine_flags[flag] = request[flag]
            else:
                strays.append(flag)
        strays += [f"const.{key}" for key in self._bind_all(request.get("const"), self._by_env)]
        if self._lacking:
            first = self._lacking[0]
            first.what = " or ".join(lack.what for lack in self._lacking)
            first.details = [str(lack) for lack in self._lacking[1:]]
            raise first
        for flag in strays:
            self._refuse(flag)

    def _bind_all(self, values: Data | None, inputs: dict[str, Input]) -> list[str]:
        """Take the values that have an input, and return the names of the rest."""
        for name, value in (values or {}).items():
            item = inputs.get(name)
            if item and value == "" and item.type not in ("str", "list") and not self.frame.parent:
                raise UsageError(f"`--{item.name}` is empty", hint="give a value, or leave it out")
            if item and value is not None and (value != "" or item.type == "str"):
                try:
                    self.given[item.name] = self._parse(item, value)
                except Unsupported as lack:
                    self._lacking.append(lack)
        return [name for name in values or () if name not in inputs]

    def _parse(self, item: Input, value: Any) -> Any:
        variable = item.env or item.name
        self.frame.session.secrets.learn_input(item.name, variable, value, declared=item.secret)
        # meta.yaml's bare `yes` is a boolean, where a bare flag is a missing value.
        if value is True and item.type == "str" and self.frame.parent is not None:
            value = "yes"
        if item.choices_from and self.frame.offers:
            return self.frame.offers.parse(item, value)
        return item.parse(value, self.frame.cwd)

    def _refuse(self, flag: str) -> None:
        alias, session = self.meta["alias"], self.frame.session
        table, _, key = flag.rpartition(".")
        harmless = as_list(self.meta.get("no_effect_env" if table else "no_effect_inputs"))
        if flag == "docker" or flag.startswith("docker_"):
            return  # The command line reads these, since it moves a request into its container.
        if any(matching_keys([key], pattern) for pattern in harmless):
            session.say_once("note", f"`--{flag}` has no effect on `{alias}`")
        elif self._open_caller:
            session.say_once("debug" if table else "warning", f"`{alias}` ignores `{flag}`")
        else:
            known: Iterable[str] = self._by_env if table else [*self._by_flag, *FOR_EVERY_SCRIPT]
            what = f"{'input that takes' if table else 'flag'} `--{flag}`"
            near = did_you_mean(key, known, f"--{table}." if table else "--")
            hint = near or f"`mlc help script {alias}` lists its flags"
            if table == "env" and not near and not key.startswith(("MLC_", "CM_")):
                hint = f"to give its programs that variable, set it in the shell: `{key}=… mlcr …`"
            if not near and self.frame.offers and self.frame.offers.yields_to_repo(self.given):
                raise Unsupported(f"`{alias}` has no {what}", what, hint=hint)
            raise Unsupported(f"`{alias}` has no {what}", hint=hint)
