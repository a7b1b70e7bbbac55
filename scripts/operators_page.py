"""Prints docs/operators.md from the operator table: scripts/operators_page.py build/slotwise > docs/operators.md"""

import re
import subprocess
import sys

INTRODUCTION = """# ONNX operators

<!-- Made by scripts/operators_page.py from `slotwise ops`. -->

{count}. `slotwise ops` prints this table, and
[Running ONNX models](onnx-running.md) lists the variants that are refused.

**In place** says which input's bytes the first output may take: a *view* always repeats its input. **Runs on** gives
the element types of the first input:

| word | means |
|---|---|
| floats | float, float16 and bfloat16 |
| reals | floats and double |
| integers | signed and unsigned, of 8 to 64 bits |
| any | every type but string |
| any unpacked | every type but string that fills whole bytes |
| only if folded | it does not count as runnable, but runs where it is folded or unrolled as the graph is made |
| sized only | it cannot run |
"""


def make_page(slotwise: str) -> str:
    listing = subprocess.run([slotwise, "ops"], capture_output=True, text=True, check=True).stdout
    table, count = listing.strip().split("\n\n")
    rows = ["| " + " | ".join(re.split(r" {2,}", line.strip())) + " |" for line in table.splitlines()]
    return "\n".join([INTRODUCTION.format(count=count), rows[0], "|---|---|---|", *rows[1:]])


if __name__ == "__main__":
    print(make_page(sys.argv[1]))
