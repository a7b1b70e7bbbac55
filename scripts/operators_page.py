"""Prints the manual's page of operators: scripts/operators_page.py build/slotwise > docs/reference/operators.md"""

import re
import subprocess
import sys
import textwrap

INTRODUCTION = """# ONNX operators

<!-- Made by scripts/operators_page.py from `slotwise ops`. -->

{count}. They cover the standard domain from opset 1 to 29, less strings and `Tile` before opset 6.
`slotwise ops` adds each one's element types, and which input it may overwrite.
"""
RUNS = "With a [built-in kernel](onnx-kernels.md)"
HEADINGS = {"only if folded": "Run only where they fold or unroll", "sized only": "Sized only"}


def make_page(slotwise: str) -> str:
    listing = subprocess.run([slotwise, "ops"], capture_output=True, text=True, check=True).stdout
    table, count = listing.strip().split("\n\n")
    sections: dict[str, dict[str, list[str]]] = {heading: {} for heading in [RUNS, *HEADINGS.values()]}
    for line in table.splitlines()[1:]:
        operator, _, runs_on = re.split(r" {2,}", line.strip())
        domain, _, name = operator.rpartition(".")
        sections[HEADINGS.get(runs_on, RUNS)].setdefault(domain, []).append(name)
    parts = [INTRODUCTION.format(count=count)]
    for heading, domains in sections.items():
        parts.append(f"## {heading}\n")
        for domain, names in sorted(domains.items()):
            parts.append(textwrap.fill((f"`{domain}`: " if domain else "") + ", ".join(names) + ".", 120) + "\n")
    return "\n".join(parts)


if __name__ == "__main__":
    print(make_page(sys.argv[1]), end="")
