"""How long `slotwise` takes to refuse each hostile input, under a 1 GiB cap on its address space."""

import subprocess
import sys
import tempfile
from pathlib import Path

from common import make_parser, print_header, print_row
from hostile_inputs import CASES, MEMORY_CAP


def main() -> None:
    slotwise = make_parser(__doc__).parse_args().slotwise
    print_header("input", "file bytes", "wall s", "peak MiB")
    with tempfile.TemporaryDirectory() as folder:
        path, figures = Path(folder, "input"), Path(folder, "figures")
        for case in CASES:
            size = path.write_bytes(case.make(True))
            measure = ["/usr/bin/time", "-q", "-o", str(figures), "-f", "%e %M", "prlimit", f"--as={MEMORY_CAP}"]
            done = subprocess.run([*measure, slotwise, case.command, path], capture_output=True, check=False)
            if done.returncode != case.status or case.cause.encode() not in done.stdout + done.stderr:
                sys.exit(f"{case.make.__name__} was not refused")
            seconds, kibibytes = figures.read_text().split()
            print_row(case.make.__name__.replace("_", " "), size, seconds, int(kibibytes) // 1024)


if __name__ == "__main__":
    main()
