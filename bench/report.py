"""The report on 100,000 tasks: writing it beside `size`, and what each action costs the page in headless Chromium."""

import importlib
import json
import random
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from common import ROOT, make_parser, print_header, print_row, run_measured

TASKS = 100_000
REPEATS = 7


def write_graph(path: Path) -> None:
    """Four chains that now and then read each other. Every task has a result and a weight of its own."""
    draw = random.Random(1).randrange
    buffers, tasks = [], []
    for i in range(TASKS):
        result, weight = f"layer{i // 100}/tensor{i}", f"layers.{i // 100}.part{i % 100}.weight"
        buffers += [{"name": result, "bytes": 256 << draw(12)}, {"name": weight, "bytes": 64, "kind": "weight"}]
        earlier = {i - 4, i - 4 - draw(40) * (i % 7 == 0)}
        reads = [{"in": f"layer{j // 100}/tensor{j}"} for j in sorted(earlier) if j >= 0]
        tasks.append({"name": f"task{i}", "kernel": "k", "args": [*reads, {"in": weight}, {"out": result}]})
    path.write_text(json.dumps({"slotwise": 1, "buffers": buffers, "tasks": tasks}))


def busy_seconds(browser: Any) -> float:
    metrics = browser.call("Performance.getMetrics")["metrics"]
    return float(next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration"))


def time_page(browser: Any, page: Path) -> None:
    browser.call("Performance.enable", timeDomain="threadTicks")
    browser.open(page)
    print_row("open", f"{busy_seconds(browser) * 1000:.0f} ms")
    browser.evaluate("byId('heap').scrollIntoView()")
    actions: dict[str, Callable[[int], object]] = {
        "hover": lambda i: browser.mouse("mouseMoved", (300 + 40 * i, 300)),
        "zoom, with nearly all in view": lambda _: browser.mouse("mouseWheel", (600, 200), deltaX=0, deltaY=-5),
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
        graph, page = Path(name, "graph.json"), Path(name, "report.html")
        write_graph(graph)
        print_header("options", "`size`", "`report`")
        commands = [["size"], ["report", "-o", str(page)]]
        for options in ["--effort fast", "--effort default", "--mode parallel --alias none"]:
            costs = [run_measured(slotwise, *words, graph, *options.split()) for words in commands]
            print_row(f"`{options}`", *(f"{cost.cpu:.2f} s" for cost in costs))
        print()
        print_header(f"action on a page of {page.stat().st_size / 1e6:.0f} MB", "CPU")
        browser = importlib.import_module("browser").Browser("chromium", Path(name, "profile"))
        try:
            time_page(browser, page)
        finally:
            browser.close()


if __name__ == "__main__":
    main()
