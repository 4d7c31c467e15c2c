"""Recognising a web page, as a sign-in or quota page is, by its first bytes."""

from __future__ import annotations

import codecs
import html
import re

# White space, comments and an XML prolog may all come before a page's first tag.
_PREAMBLE = re.compile(r"(?:[\s\ufeff]+|<!--.*?-->|<\?[^>]*>)*", re.S)
_ROOT_TAG = re.compile(r"<(?:!doctype\s+html|html)[\s>]", re.I)
_PAGE_TAG = re.compile(r"<(?:!doctype\s+html|html|head|body|title|meta|script|form)[\s/>]", re.I)
_OTHER_TAG = re.compile(
    r"<(?:!--|(?:a|b|br|center|div|font|frameset|h[1-6]|iframe|img|link|main|noscript|p|pre"
    r"|section|span|style|table)[\s/>])",
    re.I,
)
_BINARY = re.compile(r"[\0-\x08\x0e-\x1a]")
# Files of these kinds may well hold HTML's tags, and even start with one.
_MARKUP_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".md", ".markdown", ".rst", ".xml", ".svg", ".sgm", ".sgml"),
    *(".jinja", ".j2", ".vue", ".svelte", ".js", ".py"),
)


def page_title(head: bytes, name: str, *, declared_html: bool) -> str | None:
    """The title, maybe empty, of the page that starts with `head`. None if it is no page.

    `name` is that of the file that was asked for. Servers mislabel both pages and files, so
    `declared_html`, which the Content-Type gives, never decides alone.
    """
    is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = head.decode("utf-16" if is_wide else "utf-8", "replace")
    if not _is_page(text, name.lower().endswith(_MARKUP_SUFFIXES), declared_html):
        return None
    found = re.search(r"<title[^<>]*>([^<]*)", text, re.I)
    return " ".join(html.unescape(found[1]).split())[:120] if found else ""


def _is_page(text: str, may_hold_tags: bool, declared_html: bool) -> bool:
    start = _PREAMBLE.match(text).end()  # type: ignore[union-attr]
    if _ROOT_TAG.match(text, start):
        return True
    if _BINARY.search(text, 0, 4096) or text.startswith(("{", "["), start):
        return False
    if _PAGE_TAG.match(text, start) or _OTHER_TAG.match(text, start):
        return declared_html or not may_hold_tags
    if not declared_html:
        return False
    if may_hold_tags:
        return bool(_ROOT_TAG.search(text, start, start + 1024))
    return bool(_PAGE_TAG.search(text, start) or _OTHER_TAG.search(text, start))
