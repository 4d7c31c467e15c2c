"""What a line of a log is, by its wording, whatever failure it names. Lines are in lower case."""

from __future__ import annotations

import re

# What Docker's builder, torchrun and Ray put before each line of a program that they run.
_PREFIX = re.compile(r"^((#\d+ )?\d+\.\d+|\[rank\d+\]:|\(\w+ pid=\d+\)) ")
_WARNING = re.compile(
    r"warning[:\]]|\bwarn(ing)?\s|\[w[:\]]|: w \w+/|^w\d{4} |^w \w|\bignor(ed|ing)\b|\boptional\b"
)
_INFO = re.compile(r"\b(info|debug|note)[:\]\s]|\[[iv][:\]]|: i \w+/|^i\d{4} |^i \w")
_NAMES_AN_ERROR = re.compile(r"\w+(error|exception):")
_TROUBLE = re.compile(
    r"(?<!_)error\b|exception|\bfail|fatal|traceback|cannot|could ?n.t|unable|\bnot\b|denied|\*\*\*"
)
_SUCCESS = re.compile(r"\bsuccess(ful|fully)?\b|\bsucceeded\b|\bpassed\b|\[ *ok *\]")
_NONE_COUNTED = re.compile(r"(errors?|count|events?|kills?)\s*[:=]\s*(0|none|n/a)$")
# Source code in a traceback, and a command that a shell or make shows before it runs it.
_CODE = re.compile(r"(except|raise|class|def|if|elif|echo|grep|trap|\++|\$) ")
_SHRUGGED_OFF = re.compile(r"\(ignored\)|\b(ignoring|continuing|skipping|falling back)\b")
_RETRY = re.compile(r"\bretrying\b|trying again|falling back|skipping tactic|\bhalving\b")
_EXCEPTION = re.compile(r"[\w.]*(error|exception)(:|$)")
_PASSED_ON = re.compile(r"failed|exit (status|code)|return code")
_GIVES_UP = re.compile(r"script failed|^make.*\*\*\*|traceback|exit (status|code)")


def without_prefix(line: str) -> str:
    return _PREFIX.sub("", line, count=1)


def is_no_failure(line: str) -> bool:
    """Whether it reports success, or only shows code."""
    succeeds = _SUCCESS.search(line) and not _TROUBLE.search(line)
    return bool(succeeds or _NONE_COUNTED.search(line) or _CODE.match(line))


def is_remark(line: str, start: int) -> bool:
    """Whether the text from `start` on is a warning or news, after which programs carry on."""
    if _SHRUGGED_OFF.search(line) or _WARNING.search(line[:start]):
        return True
    return bool(_INFO.search(line[:start])) and not _NAMES_AN_ERROR.search(line)


def tries_another_way(line: str) -> bool:
    return bool(_RETRY.search(line))


def gives_up(line: str) -> bool:
    """Whether a program, or the one that started it, reports its end."""
    return bool(_GIVES_UP.search(line))


def is_ordinary(line: str) -> bool:
    """Whether it is the output of a program at work, and no part of an error's report."""
    return line[:1].strip() != "" and any(map(str.isalnum, line)) and not _TROUBLE.search(line)


def is_new_exception(line: str) -> bool:
    """Whether it ends a traceback with a fault of its own, and not with a child's failure."""
    return bool(_EXCEPTION.match(line)) and not _PASSED_ON.search(line)
