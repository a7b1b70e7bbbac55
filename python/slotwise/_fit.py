"""The largest batch or context that fits."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _abi
from ._arguments import encode_name, integer, mapping
from ._errors import Error, Status, failure
from ._library import Handle, array, call, create, decode, lib
from ._library import options as make_options
from ._messages import Listener
from ._request import Input, Options, make_request, open_workload
from ._size import take_with_advice
from ._slot import Layout, Total, take_deployment

if TYPE_CHECKING:
    from typing_extensions import Unpack

Maker = Callable[[int], Input | Sequence[Input]]


@dataclass(frozen=True)
class Fit:
    value: int
    total: Total
    layout: Layout  # with the verified plans at `value`
    limited_by: str  # budget, model or max
    next_value: int | None  # the first that fails; None at `max`
    next_bytes: int | None  # its total, if the budget is the limit
    next_error: str | None  # why the model cannot run it, if the model is the limit
    checked_to: int  # every value above the answer was tried up to this one
    trials: int


class _Caller:
    """Calls the user's function for the search. An exception cannot cross the C library, so it waits here."""

    def __init__(self, function: Maker, options: Mapping[str, Any], listener: Listener) -> None:
        self._function, self._options, self._listener = function, options, listener
        self._request: Any = None  # the open workload borrows from it
        self.refusal: Exception | None = None
        self.fault: BaseException | None = None

    def make(self, _: int, value: int, out_workload: int, error: Any) -> int:
        try:
            made = self._function(value)
        except (ValueError, Error) as refusal:
            self.refusal = self.refusal or refusal
            status = refusal.status if isinstance(refusal, Error) else Status.INVALID_ARGUMENT
            return self._fail(error, status, f"at {value}: {refusal}")
        except BaseException as fault:
            return self._stop(error, fault)
        try:
            self._request = make_request([made], self._options, self._listener)
            return int(lib.sw_workload_open(ctypes.byref(self._request), out_workload, error))
        except BaseException as fault:
            return self._stop(error, fault)

    def _stop(self, error: Any, fault: BaseException) -> int:
        self.fault = fault
        return self._fail(error, Status.INVALID_STATE, "the function failed")

    @staticmethod
    def _fail(error: Any, status: Status, message: str) -> int:
        error.contents.status = status
        error.contents.message = message.encode(errors="backslashreplace")[: _abi.SW_ERROR_MESSAGE_BYTES - 1]
        return status


def _search_function(function: Maker, request: Any, answer: Any, options: Mapping[str, Any]) -> Handle:
    # Every trial reads these again.
    dims = mapping(options.get("dims"), "dims")
    if any(hasattr(given, "__next__") for given in (options.get("buckets"), *dims.values())):
        raise TypeError("with a function, dims and buckets take lists, not iterators")
    with Listener() as listener:
        caller = _Caller(function, options, listener)
        best = Handle(None, lib.sw_deployment_release)
        try:
            call(
                lib.sw_function_fit, _abi.maker_function(caller.make), request, None, answer, ctypes.byref(best.pointer)
            )
        except Error as error:
            if caller.fault is not None:
                raise caller.fault from None
            raise error from caller.refusal
        return best


def _request(budget: int, vary: Any, ties: Any, least: int, most: int | None, step: int) -> Any:
    names = [encode_name(name) for name in (map(str.strip, vary.split(",")) if isinstance(vary, str) else vary)]
    rules = [_abi.sw_tie(encode_name(name), encode_name(formula)) for name, formula in mapping(ties, "ties").items()]
    return make_options(
        _abi.sw_fit_request,
        flags=_abi.SW_FIT_HAS_MIN | (_abi.SW_FIT_HAS_MAX if most is not None else 0),
        budget_bytes=integer(budget, "budget"),
        vary=array(ctypes.c_char_p, names),
        vary_count=len(names),
        ties=array(_abi.sw_tie, rules),
        tie_count=len(rules),
        min=integer(least, "min"),
        max=0 if most is None else integer(most, "max"),
        step=integer(step, "step", least=1),
    )


def fit(
    *files: Input | Maker,
    budget: int,
    vary: str | Sequence[str] = (),
    ties: Mapping[str, str] | None = None,
    min: int = 1,
    max: int | None = None,
    step: int = 1,
    **options: Unpack[Options],
) -> Fit:
    """The largest value whose total is within `budget`, among those that the model can run.

    The dimensions in `vary` take the value, and `ties` has others follow: {"total": "past + seq"}. In place of files,
    give a function from the value to what `size` takes; it raises ValueError for a value that the model cannot run.
    Raises DoesNotFitError if nothing fits. The other keywords are those of `size`.
    """
    request = _request(budget, vary, ties, min, max, step)
    answer = _abi.sw_fit()
    if len(files) == 1 and callable(files[0]):
        best = _search_function(files[0], request, answer, options)
        layout = take_deployment(best) if answer.found else None
    else:
        with open_workload(files, options) as workload:
            best = create(lib.sw_workload_fit, workload, request, answer, release=lib.sw_deployment_release)
            layout = take_with_advice(workload, best) if answer.found else None
    if layout is None:
        message = f"nothing fits in {budget:,} bytes: even {answer.next_value} needs {answer.next_bytes:,}"
        raise failure(Status.DOES_NOT_FIT, message)
    limit = _abi.WORDS["fit_limit"][answer.limited_by]
    return Fit(
        value=answer.value,
        total=layout.total,
        layout=layout,
        limited_by=limit,
        next_value=answer.next_value if limit != "max" else None,
        next_bytes=answer.next_bytes if limit == "budget" else None,
        next_error=decode(answer.next_refusal.message) if limit == "model" else None,
        checked_to=answer.checked_to,
        trials=answer.trial_count,
    )
