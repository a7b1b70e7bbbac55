import subprocess
from collections import Counter


def test_no_two_static_libraries_define_the_same_symbol(build):
    """A static link takes whichever it meets first, without a word."""
    listing = subprocess.check_output(
        ["nm", "--defined-only", "--extern-only", *(build / "lib").glob("*.a")], text=True
    )
    counts = Counter(line.split()[2] for line in listing.splitlines() if len(line.split()) == 3)
    assert counts["sw_plan_create"] == 1
    assert [name for name, count in counts.items() if count > 1] == []
