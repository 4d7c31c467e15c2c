"""pip's configuration files, found and merged as pip does it."""

from __future__ import annotations

import configparser
import os
import sys

from mlc.errors import Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


def pip_configuration(env: Mapping[str, str]) -> dict[str, str]:
    """What the files set for `pip install`, under names such as `index-url`."""
    return _read_files(_config_files(env))


def _config_files(env: Mapping[str, str]) -> list[str]:
    """List pip's configuration files. A later one overrides an earlier one."""
    chosen = env.get("PIP_CONFIG_FILE", "")
    if chosen == os.devnull:
        return []
    home = env.get("HOME") or os.path.expanduser("~")
    system = (env.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")
    user = [env.get("XDG_CONFIG_HOME") or f"{home}/.config"]
    if sys.platform == "darwin":
        system.append("/Library/Application Support")
        user.append(f"{home}/Library/Application Support")
    user_files = [f"{home}/.pip/pip.conf", *(f"{folder}/pip/pip.conf" for folder in user)]
    return [
        *(f"{folder}/pip/pip.conf" for folder in system),
        "/etc/pip.conf",
        *([] if os.path.exists(chosen) else user_files),
        f"{sys.prefix}/pip.conf",
        chosen,
    ]


def _read_files(paths: list[str]) -> dict[str, str]:
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for path in paths:
        parser = configparser.RawConfigParser()
        try:
            parser.read(path, encoding="utf-8-sig")
        except (configparser.Error, UnicodeError) as failure:
            # The parser's own message quotes the line, which may hold a password.
            raise Error(
                f"pip's settings in `{path}` cannot be read ({type(failure).__name__})",
                hint="correct the file; `pip config list` shows the line",
            ) from None
        for name, section in sections.items():
            for key, value in parser.items(name) if name in parser else ():
                section[key.replace("_", "-").removeprefix("--")] = value
    return {key: value for part in sections.values() for key, value in part.items() if value}
