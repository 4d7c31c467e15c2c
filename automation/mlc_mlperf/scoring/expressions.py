"""Whether two answers in LaTeX are the same, by the rules of the grader of OpenAI's PRM800K.

They are if they have one spelling, or one form as plain text, or if SymPy finds no difference.
"""

from __future__ import annotations

import math
import re
import signal
from contextlib import suppress

import sympy
from pylatexenc.latex2text import LatexNodes2Text
from sympy.parsing import sympy_parser

SIMPLIFY_SECONDS = 20
_IN_TEXT = re.compile(r"^\\text\{(.+?)\}$")
_RESPELLED = {
    "\n": "",
    "\\!": "",
    "\\\\": "\\",
    "tfrac": "frac",
    "dfrac": "frac",
    **dict.fromkeys(("\\left", "\\right", "^{\\circ}", "^\\circ", "\\$"), ""),
}
_WORDS = {
    "\\%": "",
    "\\$": "",
    "$": "",
    "%": "",
    " or ": " , ",
    " and ": " , ",
    "million": "*10^6",
    "billion": "*10^9",
    "trillion": "*10^12",
}
_UNITS = (
    *("degree", "cm", "centimeter", "meter", "mile", "second", "minute", "hour", "day", "week"),
    *("month", "year", "foot", "feet", "inch", "yard"),
)
_FRACTIONS = {"\\tfrac": "\\frac", "\\dfrac": "\\frac", "\\frac": " \\frac"}
_SYMBOLS = {"\u221a": "sqrt", "\u03c0": "pi", "\u221e": "inf", "\u222a": "U"}
_SYMBOLS |= {"\u00b7": "*", "\u00d7": "*"}
_FRACTION = re.compile(r"-?[0-9]+.?/0*[1-9][0-9]*.?$")
_LARGE_POWER = re.compile(r"\^([{(]|[0-9]+\^|[0-9]{2})")


def are_equal(given: str, truth: str) -> bool:
    if _spelling(given) == _spelling(truth):
        return True
    given, truth = _plain(given), _plain(truth)
    if given == truth or not given:
        return given == truth
    ours, theirs = _members(given), _members(truth)
    if len(theirs) > 1 and (given[0], given[-1]) != (truth[0], truth[-1]):
        return False
    return len(ours) == len(theirs) and all(map(_same_value, ours, theirs))


def _spelling(answer: str) -> str:
    """The MATH data set's usual spelling. LaTeX that is cut short stays as it is."""
    answer = _IN_TEXT.sub(lambda found: found[1].strip(), answer.strip())
    text, *units = _replaced(answer, _RESPELLED).split("\\text{ ")
    text = re.sub(r"(^|[ {])\.", r"\g<1>0.", text.replace("\\%", ""))
    name, *values = text.split("=")
    text = values[0] if len(values) == 1 and len(name) <= 2 else text
    if len(units) > 1 or re.search(r"\\sqrt(\\sqrt|\Z)", text):
        return answer
    text = re.sub(r"(?<=\\sqrt)([^{])", r"{\1}", text).replace(" ", "")
    head, *fractions = text.split("\\frac")
    stub = next((each for each in fractions if len(each) < 2 and each != "{"), None)
    if stub == "":
        return answer
    if stub is None:
        text = "\\frac".join([head, *map(_braced, fractions)])
    whole = "(0|-?[1-9][0-9]*)"
    return re.sub(rf"^{whole}/{whole}$", r"\\frac{\1}{\2}", "1/2" if text == "0.5" else text)


def _braced(arguments: str) -> str:
    """What follows `\\frac`, with `12` as `{1}{2}`."""
    if arguments[0] == "{":
        return arguments
    top, bottom, rest = arguments[0], arguments[1], arguments[2:]
    return f"{{{top}}}{bottom if bottom == '{' else f'{{{bottom}}}'}{rest}"


def _plain(answer: str) -> str:
    text = _replaced(_IN_TEXT.sub(r"\1", answer), _WORDS)
    for unit in _UNITS:
        text = re.sub(rf"{unit}(es)?s? *(\^[0-9]+)?", "", text)
    text = re.sub(r"\^ *\\circ", "", text)
    text = text[1:-1] if text.startswith("{") and text.endswith("}") else text
    text = re.sub(r",\\! *", "", text)
    if _is_whole(text):
        text = str(round(float(text)))
    if "\\" in text:
        with suppress(Exception):  # the library fails in many ways on broken LaTeX
            rendered = LatexNodes2Text().latex_to_text(_replaced(text, _FRACTIONS))
            text = _replaced(rendered, _SYMBOLS).strip()
    mixed = re.sub(r"([0-9]) +([0-9])", r"\1+\2", re.sub("- *", "-", text))  # 7 3/4
    text = re.sub("[ {}]", "", mixed).lower()
    return str(int(float(_ungrouped(text)))) if _is_whole(_ungrouped(text)) else text


def _members(text: str) -> list[str]:
    """Of a pair, a longer tuple or an interval."""
    text = _ungrouped(text)
    if re.fullmatch(r"[][()][^][()]+[][()]", text):
        return [member.strip() for member in text[1:-1].split(",")]
    return [text] if text else []


def _same_value(given: str, truth: str) -> bool:
    if _FRACTION.match(given) and _FRACTION.match(truth):
        return given == truth  # a fraction must be in lowest terms
    if _is_whole(_ungrouped(given)) != _is_whole(_ungrouped(truth)):
        return False
    difference = f"({truth})-({given})"
    letters = set(filter(str.isalpha, difference.replace("sqrt", "").replace("frac", "")))
    # SymPy evaluates what it parses. With two letters, no name that does harm can be spelled.
    return len(letters) <= 2 and not _LARGE_POWER.search(difference) and _is_zero(difference)


def _is_zero(expression: str) -> bool:
    def give_up(*_: object) -> None:
        raise TimeoutError

    rules = (
        *sympy_parser.standard_transformations,
        sympy_parser.implicit_multiplication_application,
    )
    before = signal.signal(signal.SIGALRM, give_up)
    signal.alarm(SIMPLIFY_SECONDS)
    try:
        parsed = sympy_parser.parse_expr(expression.replace("^", "**"), transformations=rules)
        return bool(sympy.simplify(parsed) == 0)
    except Exception:  # whatever a model wrote that is no expression
        return False
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, before)


def _is_whole(text: str) -> bool:
    try:
        number = float(text)
    except ValueError:
        return False
    return math.isfinite(number) and abs(number - round(number)) <= 1e-7


def _ungrouped(text: str) -> str:
    """Without the commas that group thousands."""
    return re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text)


def _replaced(text: str, table: dict[str, str]) -> str:
    for old, new in table.items():
        text = text.replace(old, new)
    return text
