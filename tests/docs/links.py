"""Checks that each relative link in the Markdown files leads to a file, and its anchor to a heading there."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

FENCE = re.compile(r"^( *)```.*?^\1```", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"`[^`\n]*`")
LINK = re.compile(r"\]\(([^)\s]+)[^)]*\)")
HEADING = re.compile(r"^#+ +(.*?) *$", re.MULTILINE)


def prose_of(page: Path) -> str:
    """The text with its code blocks blanked, so that line numbers stay."""
    return FENCE.sub(lambda block: "\n" * block[0].count("\n"), page.read_text())


def anchors_in(page: Path) -> set[str]:
    """The anchors that GitHub gives the headings. It numbers those that repeat."""
    names = [
        re.sub(r"[^\w -]", "", LINK.sub("", heading)).lower().replace(" ", "-") for heading in HEADING.findall(prose_of(page))
    ]
    return {*names, *(f"{name}-{repeat}" for name in names for repeat in range(1, names.count(name)))}


def faults_in(page: Path) -> Iterator[str]:
    text = CODE.sub("", prose_of(page))
    for link in LINK.finditer(text):
        url = urlsplit(link[1])
        if url.scheme or url.netloc:
            continue
        target = page.parent / unquote(url.path) if url.path else page
        line = text.count("\n", 0, link.start()) + 1
        if not target.exists():
            yield f"{page}:{line}: dead link {link[1]}: no such file"
        elif url.fragment and target.suffix == ".md" and url.fragment not in anchors_in(target):
            yield f"{page}:{line}: dead link {link[1]}: no such heading"


if __name__ == "__main__":
    sys.exit("\n".join(fault for name in sys.argv[1:] for fault in faults_in(Path(name))) or 0)
