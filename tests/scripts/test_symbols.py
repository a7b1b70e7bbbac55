import re
import subprocess
from collections import defaultdict


def test_no_two_static_libraries_define_a_symbol_differently(build):
    """A static link takes whichever it meets first, without a word. Some objects are in two libraries."""
    listing = subprocess.check_output(["nm", "-AS", "--defined-only", "-g", *(build / "lib").glob("*.a")], text=True)
    definitions = defaultdict(set)
    for member_and_place, name in re.findall(r"\.a:(.*) (\S+)$", listing, re.MULTILINE):
        definitions[name].add(member_and_place)
    assert len(definitions["sw_plan_create"]) == 1
    assert [name for name, places in definitions.items() if len(places) > 1] == []
