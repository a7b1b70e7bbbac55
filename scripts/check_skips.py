"""Fails if a JUnit report of pytest or ctest holds a skip that CI does not allow.

python3 scripts/check_skips.py REPORT...
"""

import re
import sys
from collections.abc import Iterator
from xml.etree import ElementTree

# A skip's reason starts with one of these.
ALLOWED = ("no GPU", "no corpus", "benchmark")


def skips_in(report: str) -> Iterator[tuple[str, str]]:
    """The name and the reason of each test that did not run."""
    for case in ElementTree.parse(report).iter("testcase"):
        skipped = case.find("skipped")
        if "status" not in case.attrib:  # pytest
            if skipped is not None:
                yield f"{case.get('classname')}::{case.get('name')}", skipped.get("message", "")
        elif case.get("status") in ("notrun", "disabled"):  # ctest, to which test_skip prints its reason
            reasons = re.findall(r"^skipped: (.*)", case.findtext("system-out", ""), re.MULTILINE)
            yield case.get("name", ""), reasons[-1] if reasons else "it gave no reason"


def main(reports: list[str]) -> int:
    refused = [skip for report in reports for skip in skips_in(report) if not skip[1].startswith(ALLOWED)]
    for name, reason in refused:
        print(f"{name} was skipped: {reason}", file=sys.stderr)
    if refused:
        print(f"CI allows only skips whose reason starts with: {', '.join(ALLOWED)}", file=sys.stderr)
    return 1 if refused else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
