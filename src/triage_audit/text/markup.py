"""HTML as plain text, with the lines of a block quotation behind "> "."""

import re

from selectolax.lexbor import LexborHTMLParser

_LAYOUT = r"(html|body|p|div|table|td|ul|ol|li|span|font|a|pre|h\d|blockquote)"
IS_HTML = (
    rf"(?is)^\s*<(!doctype|head|meta|{_LAYOUT})[\s>]|<br\s*/?>|<{_LAYOUT}(\s[^<>]*)?>.*</{_LAYOUT}>"
)
"""Only tags that lay text out count, so `a < b` or a quoted `<script>` stays as it was typed."""

_BLOCKS = "p,div,tr,li,h1,h2,h3,h4,h5,h6,table,pre,dt,dd,section,article,header,footer,center"
_QUOTES = "blockquote,.gmail_quote,.yahoo_quoted"
_UNSEEN = ["style", "script", "title"]
# Noncharacters, which no text holds, mark places while white space is collapsed.
_EDGE, _BREAK, _QUOTE_START, _QUOTE_END = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3"
_NOT_A_TAG = re.compile(r"<(?![!?]|/?[a-zA-Z][\w-]*(:\w+)?(\s[^<>]*)?/?>)")
_LINE_END = re.compile(f"{_BREAK}[ {_EDGE}]*|{_EDGE}[ {_EDGE}]*")


def to_plain(html: str) -> str:
    if not html.lstrip().startswith("<"):  # typed text with some tags in it keeps its lines
        html = re.sub(r"(?<![>\r])\r?\n(?!<)", _BREAK, html)
    tree = LexborHTMLParser(_with_strays_escaped(html))
    tree.strip_tags(_UNSEEN)
    for node in tree.css("pre"):
        node.replace_with(_EDGE + node.text().replace("\n", _BREAK) + _EDGE)
    for node in tree.css("br,hr,td,th,img:not([width='1'])"):
        node.insert_after({"br": _BREAK, "hr": _EDGE, "img": " [image] "}.get(node.tag or "", " "))
    for node in tree.css(_BLOCKS):
        node.insert_before(_EDGE)
        node.insert_after(_EDGE)
    for node in tree.css(_QUOTES):
        node.insert_before(_EDGE + _QUOTE_START)
        node.insert_after(_EDGE + _QUOTE_END)
    lines, depth = [], 0
    for line in _LINE_END.split(" ".join(tree.text().split())):
        depth += line.count(_QUOTE_START) - line.count(_QUOTE_END)
        if words := line.strip(f" {_QUOTE_START}{_QUOTE_END}"):
            lines.append(f"> {words}" if depth else words)
        elif not line.strip() and lines and lines[-1] and not depth:
            lines.append("")
    return "\n".join(lines).rstrip()


def _with_strays_escaped(html: str) -> str:
    """A parser would swallow `<me@example.com>`, and all that follows an unclosed `<style>`."""
    lowered = html.lower()
    for opener, closer in [("!--", "-->"), *((tag, f"</{tag}") for tag in _UNSEEN)]:
        if (start := lowered.rfind(f"<{opener}")) > lowered.rfind(closer):
            html = html[:start] + re.sub(f"(?i)<(?={opener})", "&lt;", html[start:])
    return _NOT_A_TAG.sub("&lt;", html)
