"""What explains a total: the page, and the advice on it."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

from . import _abi
from ._arguments import Path, encode_path, integer
from ._library import call, collect_text, create, decode, lib
from ._request import Input, Options, open_workload
from ._slot import Layout, read_deployment

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Suggestion:
    """A change that lowers the total: keywords to add to the call, or graphs to do without."""

    text: str
    options: Mapping[str, Any]
    without: Mapping[str, int]  # leave out the graphs that have this dimension's value
    total_bytes: int
    saved_bytes: int
    note: str  # what it costs


@dataclass(frozen=True)
class Advice:
    layout: Layout  # as asked for
    suggestions: tuple[Suggestion, ...]  # options before the rest, each from the greatest saving down
    no_gain: Mapping[str, str]  # the reason for each option
    not_tried: Mapping[str, str]


def _keyword(setting: Any) -> tuple[str, Any]:
    if setting.field == b"alignment":
        return "align", int(setting.value)
    if setting.field == b"heap":
        return "heap", None
    return decode(setting.field), setting.value is None or decode(setting.value)


def _suggestion(one: Any) -> Suggestion:
    options = dict(_keyword(one.settings[i]) for i in range(one.setting_count))
    if "state" in options:
        options["state"] = [decode(one.settings[i].value) for i in range(one.setting_count)]
    without = {} if one.without.name is None else {decode(one.without.name): one.without.value}
    text = decode(one.text).replace(" ", ", ") if len(options) > 1 else decode(one.text)
    return Suggestion(text, options, without, one.total_bytes, one.saved_bytes, decode(one.note))


def advise(*files: Input, **options: Unpack[Options]) -> Advice:
    """Plans again with each option that could lower the total, and gives the totals. The arguments are `size`'s."""
    with open_workload(files, options) as workload:
        handle = create(lib.sw_workload_advise, workload, release=lib.sw_advice_destroy)
    try:
        advice = ctypes.cast(handle.pointer, ctypes.POINTER(_abi.sw_advice)).contents
        by_outcome: list[list[Suggestion]] = [[] for _ in _abi.WORDS["outcome"]]
        for one in advice.suggestions[: advice.count]:
            by_outcome[one.outcome].append(_suggestion(one))
        smaller, *others = by_outcome
        reasons = [{one.text: one.note for one in listed} for listed in others]
        return Advice(read_deployment(advice.deployment.contents), tuple(smaller), *reasons)
    finally:
        handle.close()


@overload
def report(*files: Input, path: None = None, budget: int | None = None, **options: Unpack[Options]) -> str: ...
@overload
def report(*files: Input, path: Path, budget: int | None = None, **options: Unpack[Options]) -> None: ...
def report(
    *files: Input, path: Path | None = None, budget: int | None = None, **options: Unpack[Options]
) -> str | None:
    """Writes the command's HTML page to `path`, or without one returns it. It takes what `size` takes.

    A total over `budget` raises nothing: the page says so. An earlier file at `path` is replaced only by a whole page,
    and never if it is one of `files`.
    """
    most = _abi.SW_NO_BUDGET if budget is None else integer(budget, "budget")
    target = None if path is None else encode_path(path)
    with open_workload(files, options) as workload:
        page = create(lib.sw_workload_report, workload, most, release=lib.sw_report_destroy)
    try:
        if target is None:
            return collect_text(lib.sw_report_write, page).decode()
        call(lib.sw_report_save, page, target)
        return None
    finally:
        page.close()
