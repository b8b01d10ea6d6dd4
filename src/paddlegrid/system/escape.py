"""Keeps users' text as text, in a terminal and in Markdown."""

import re

# Controls, line separators, direction overrides, and what UTF-8 or XML cannot hold.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$#!@:]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.")


def plain(text: str) -> str:
    """Spells out every character that could steer a terminal. Newlines and tabs stay."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    return plain(text).replace("\n", "\\n").replace("\t", "\\t")


def markdown(text: str) -> str:
    """One line that Markdown shows to the letter, in a paragraph, a list or a table."""
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text))
