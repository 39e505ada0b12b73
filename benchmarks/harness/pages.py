"""Writes the recorded results into the manual, between markers.

A marker names a kind of table, a benchmark, perhaps one of its groups, and the figures:

    <!-- results: cases real [first set] error gain -->
    <!-- end -->

The kinds are `cases` and `summary`, and `provenance` and `headlines`, which take no arguments.
"""

import re

from . import markdown
from .headlines import headlines
from .results import ROOT

PAGES = [ROOT / "README.md", ROOT / "docs/benchmarks.md", ROOT / "docs/benchmarks-textbook.md"]
BLOCK = re.compile(r"^<!-- results: ([^\n]*) -->\n.*?^<!-- end -->$", re.MULTILINE | re.DOTALL)
REQUEST = re.compile(r"(\w+) (\w+)(?: \[(.+)\])? (.+)")

TABLES = {"cases": markdown.cases, "summary": markdown.summary}
WHOLES = {"provenance": markdown.provenance, "headlines": headlines}


def block(request, recorded):
    if request in WHOLES:
        return WHOLES[request](recorded)
    kind, name, group, figures = REQUEST.fullmatch(request).groups()
    return TABLES[kind](recorded, name, figures.split(), group)


def filled(text, recorded):
    def replacement(match):
        return f"<!-- results: {match[1]} -->\n\n{block(match[1], recorded)}\n\n<!-- end -->"

    return BLOCK.sub(replacement, text)


def write(recorded):
    for page in PAGES:
        page.write_text(filled(page.read_text("utf-8"), recorded), "utf-8")
