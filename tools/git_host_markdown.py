"""A Python-Markdown extension for the site. It adapts pages that were written for a git host."""

import re

from markdown import Extension, Markdown
from markdown.preprocessors import Preprocessor


class AdaptLines(Preprocessor):
    def run(self, lines: list[str]) -> list[str]:
        return [_unescape_pipes_in_code(_caption_with_file_name(line)) for line in lines]


class GitHostMarkdown(Extension):
    def extendMarkdown(self, md: Markdown) -> None:
        md.preprocessors.register(AdaptLines(md), "git_host_markdown", 40)  # before the fences


makeExtension = GitHostMarkdown


def _caption_with_file_name(line: str) -> str:
    """Turn a fence's `file=PATH`, where the tests save the block, into its caption."""
    return re.sub(r"^(```\w+) file=(\S+)$", r'\1 title="\2"', line)


def _unescape_pipes_in_code(line: str) -> str:
    """Drop the backslash that a git host needs before a pipe in a table's code span."""
    if not line.startswith("|"):
        return line
    return re.sub(r"`[^`]*`", lambda code: code[0].replace(r"\|", "|"), line)
