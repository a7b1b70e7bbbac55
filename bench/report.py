"""The report at 100,000 buffers: writing it, and the CPU time that each action costs the page in headless Chromium."""

import importlib
import random
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from common import ROOT, make_parser, print_header, print_row, run_measured

BUFFERS = 100_000
REPEATS = 7


def write_rows(path: Path) -> None:
    """Mostly short lives, and a few long ones."""
    draw = random.Random(1).randrange
    lives = [1 + draw(20_000 if i % 500 == 0 else 40) for i in range(BUFFERS)]
    rows = [f"layer{i // 100}/tensor{i},{i},{i + life},{256 << draw(12)}" for i, life in enumerate(lives)]
    path.write_text("\n".join(["id,lower,upper,size", *rows]))


def busy_seconds(browser: Any) -> float:
    metrics = browser.call("Performance.getMetrics")["metrics"]
    return float(next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration"))


def time_page(browser: Any, page: Path) -> None:
    browser.call("Performance.enable", timeDomain="threadTicks")
    browser.open(page)
    print_row("open", f"{busy_seconds(browser) * 1000:.0f} ms")
    actions: dict[str, Callable[[int], object]] = {
        "hover": lambda i: browser.mouse("mouseMoved", (300 + 40 * i, 500)),
        "zoom, with nearly all in view": lambda _: browser.mouse("mouseWheel", (600, 400), deltaX=0, deltaY=-5),
        "search that finds all": lambda i: browser.type("#search", ["tensor", "layer"][i % 2]),
    }
    for title, act in actions.items():
        costs = []
        for i in range(REPEATS):
            before = busy_seconds(browser)
            act(i)
            costs.append(busy_seconds(browser) - before)
        print_row(title, f"{statistics.median(costs) * 1000:.0f} ms")


def main() -> None:
    slotwise = make_parser(__doc__).parse_args().slotwise
    if shutil.which("chromium") is None:
        print("skipped: chromium is not installed")
        return
    sys.path.append(str(ROOT / "tests/cli"))
    with tempfile.TemporaryDirectory() as name:
        rows, page = Path(name, "rows.csv"), Path(name, "report.html")
        write_rows(rows)
        cost = run_measured(slotwise, "report", rows, "--effort=fast", "-o", page)
        print_header("action", "CPU")
        print_row(
            f"plan with `--effort fast`, and write {page.stat().st_size / 1e6:.1f} MB", f"{cost.cpu * 1000:.0f} ms"
        )
        browser = importlib.import_module("browser").Browser("chromium", Path(name, "profile"))
        try:
            time_page(browser, page)
        finally:
            browser.close()


if __name__ == "__main__":
    main()
