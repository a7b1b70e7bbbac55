"""Reads the fenced blocks and the links of the manual. docs/internals/testing.md has the convention."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(
    r"(?P<comments>(?:^ *<!--.*-->\n+)*)^ *(?P<fence>```+)(?P<language>.*)\n(?P<text>(?:.*\n)*?) *(?P=fence)$",
    re.MULTILINE,
)


@dataclass
class Block:
    page: Path
    line: int
    language: str
    text: str
    notes: dict  # from the comments above it, such as "not run" and "file"

    @property
    def needs_frameworks(self):
        imports = re.search(r"\b(?:import|from) (?:slotwise\.)?(?:torch|executorch|onnxruntime)\b", self.text)
        return imports is not None or self.notes.get("suite") == "frameworks"

    def __str__(self):
        return f"{self.page.relative_to(ROOT) if self.page.is_relative_to(ROOT) else self.page.name}:{self.line}"


def blocks_of(page):
    text = page.read_text()
    return [
        Block(
            page,
            text.count("\n", 0, match.start("fence")) + 1,
            match["language"].strip(),
            textwrap.dedent(match["text"]),
            dict(re.findall(r"<!-- *([a-z ]+): *(.+?) *-->", match["comments"])),
        )
        for match in BLOCK.finditer(text)
    ]


def prose_of(page):
    return BLOCK.sub("", page.read_text())


def anchors_of(page):
    titles = re.findall(r"^#+ +(.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(page):
    prose = re.sub(r"`[^`\n]*`", "", prose_of(page))
    for link in re.findall(r"\]\(([^)\s]+)\)", prose) + re.findall(r'(?:src|href)="([^"]+)"', prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if re.match(r"[a-z]+:", link):
            continue
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors_of(target)):
            yield link


BLOCKS = [block for page in PAGES for block in blocks_of(page)]
