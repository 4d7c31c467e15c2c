"""Compares two answers in LaTeX, by the rules of the grader in OpenAI's PRM800K.

Two answers are equal if they match after normalising the LaTeX, if they match as plain text, or if
SymPy simplifies their difference to zero.
"""

from __future__ import annotations

import math
import re
import signal
from contextlib import suppress

import sympy
from pylatexenc.latex2text import LatexNodes2Text
from sympy.parsing import sympy_parser

COMPARE_SECONDS = 20  # an answer that takes longer to compare counts as wrong
_IN_TEXT = re.compile(r"^\\text\{(.+?)\}$")
_LATEX_REPLACEMENTS = {
    "\n": "",
    "\\!": "",
    "\\\\": "\\",
    "tfrac": "frac",
    "dfrac": "frac",
    **dict.fromkeys(("\\left", "\\right", "^{\\circ}", "^\\circ", "\\$"), ""),
}
_TEXT_REPLACEMENTS = {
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
# SymPy evaluates what it parses, also the text inside a string, and a shift can fill the memory.
_UNSAFE = re.compile(r"""['"\\]|<<""")


class _TimeUp(BaseException):
    """Not an `Exception`, which SymPy catches in many places."""


def are_equal(given: str, truth: str) -> bool:
    """Compare two answers within `COMPARE_SECONDS`. Call this on the main thread."""

    def interrupt(*_: object) -> None:
        raise _TimeUp

    before = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, COMPARE_SECONDS)  # CPU time: load changes no score
    try:
        return _compare(given, truth)
    except _TimeUp:
        return False
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def _compare(given: str, truth: str) -> bool:
    if _normalise_latex(given) == _normalise_latex(truth):
        return True
    given, truth = _to_plain_text(given), _to_plain_text(truth)
    if given == truth or not given:
        return given == truth
    ours, theirs = _split_tuple(given), _split_tuple(truth)
    if len(theirs) > 1 and (given[0], given[-1]) != (truth[0], truth[-1]):
        return False
    return len(ours) == len(theirs) and all(map(_same_value, ours, theirs))


def _normalise_latex(answer: str) -> str:
    """Normalise as the MATH data set does. Truncated LaTeX is returned unchanged."""
    answer = _IN_TEXT.sub(lambda found: found[1].strip(), answer.strip())
    text, *units = _replaced(answer, _LATEX_REPLACEMENTS).split("\\text{ ")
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
        text = "\\frac".join([head, *map(_brace_arguments, fractions)])
    whole = "(0|-?[1-9][0-9]*)"
    return re.sub(rf"^{whole}/{whole}$", r"\\frac{\1}{\2}", "1/2" if text == "0.5" else text)


def _brace_arguments(arguments: str) -> str:
    """Put braces around the arguments of a fraction, so that `12` becomes `{1}{2}`."""
    if arguments[0] == "{":
        return arguments
    top, bottom, rest = arguments[0], arguments[1], arguments[2:]
    return f"{{{top}}}{bottom if bottom == '{' else f'{{{bottom}}}'}{rest}"


def _to_plain_text(answer: str) -> str:
    """Render as lower-case text with no units, spaces or braces."""
    text = _replaced(_IN_TEXT.sub(r"\1", answer), _TEXT_REPLACEMENTS)
    for unit in _UNITS:
        text = re.sub(rf"{unit}(es)?s? *(\^[0-9]+)?", "", text)
    text = re.sub(r"\^ *\\circ", "", text)
    text = text[1:-1] if text.startswith("{") and text.endswith("}") else text
    text = re.sub(r",\\! *", "", text)
    if _is_integer(text):
        text = str(round(float(text)))
    if "\\" in text:
        with suppress(Exception):  # the library fails in many ways on broken LaTeX
            rendered = LatexNodes2Text().latex_to_text(_replaced(text, _FRACTIONS))
            text = _replaced(rendered, _SYMBOLS).strip()
    mixed = re.sub(r"([0-9]) +([0-9])", r"\1+\2", re.sub("- *", "-", text))  # 7 3/4
    text = re.sub("[ {}]", "", mixed).lower()
    return (
        str(int(float(_strip_thousands_commas(text))))
        if _is_integer(_strip_thousands_commas(text))
        else text
    )


def _split_tuple(text: str) -> list[str]:
    """Split a tuple or an interval into its members. Any other text is one member."""
    text = _strip_thousands_commas(text)
    if re.fullmatch(r"[][()][^][()]+[][()]", text):
        return [member.strip() for member in text[1:-1].split(",")]
    return [text] if text else []


def _same_value(given: str, truth: str) -> bool:
    if _FRACTION.match(given) and _FRACTION.match(truth):
        return given == truth  # a fraction must be in lowest terms
    if _is_integer(_strip_thousands_commas(given)) != _is_integer(_strip_thousands_commas(truth)):
        return False
    difference = f"({truth})-({given})"
    letters = set(filter(str.isalpha, difference.replace("sqrt", "").replace("frac", "")))
    # The limit of two letters is PRM800K's. It also rules out names such as `exec` and `open`.
    if len(letters) > 2 or _LARGE_POWER.search(difference) or _UNSAFE.search(difference):
        return False
    return _is_zero(difference)


def _is_zero(expression: str) -> bool:

    rules = (
        *sympy_parser.standard_transformations,
        sympy_parser.implicit_multiplication_application,
    )
    try:
        parsed = sympy_parser.parse_expr(expression.replace("^", "**"), transformations=rules)
        return bool(sympy.simplify(parsed) == 0)
    except Exception:  # the model wrote something that is not an expression
        return False


def _is_integer(text: str) -> bool:
    try:
        number = float(text)
    except ValueError:
        return False
    return math.isfinite(number) and abs(number - round(number)) <= 1e-7


def _strip_thousands_commas(text: str) -> str:
    return re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text)


def _replaced(text: str, table: dict[str, str]) -> str:
    for old, new in table.items():
        text = text.replace(old, new)
    return text
