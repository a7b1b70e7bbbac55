import numpy as np
import pytest
import slotwise

ROWS = [(0, 2, 100), (1, 3, 50), (2, 4, 100)]


@pytest.mark.parametrize(
    "lifetimes",
    [
        ROWS,
        np.array(ROWS, np.int8),
        np.array(ROWS, ">u8"),
        np.asfortranarray(ROWS),
        np.array(ROWS, [("lower", "i4"), ("upper", "i8"), ("size", "u2")]),
        {"size": [100, 50, 100], "lower": np.arange(3), "upper": range(2, 5), "id": "abc"},
    ],
)
def test_every_form_gives_one_answer(lifetimes):
    packing = slotwise.plan(lifetimes)
    assert (packing.heap_bytes, packing.lower_bound, packing.no_reuse) == (150, 150, 250)
    assert packing.offsets.tolist() == slotwise.plan(ROWS).offsets.tolist()


@pytest.mark.parametrize("nothing", [[], np.empty((0, 3)), {"lower": [], "upper": [], "size": []}])
def test_no_rows(nothing):
    assert slotwise.plan(nothing, pins={}).heap_bytes == 0


def test_large_numbers_stay_exact():
    assert slotwise.plan([(-(2**63), 2**63 - 1, 2**63 + 1)]).heap_bytes == 2**63 + 1


def test_random_rows_never_overlap():
    random = np.random.default_rng(0)
    lower, size = random.integers(0, 50, 200), random.integers(1, 999, 200)
    upper, alignments = lower + random.integers(1, 9, 200), random.choice([1, 3, 64], 200)
    packing = slotwise.plan(np.stack([lower, upper, size], 1), alignments=alignments, align=4, effort="fast")
    start = packing.offsets.astype(np.int64)
    clash = (lower[:, None] < upper) & (start[:, None] < start + size)
    assert (clash & clash.T).sum() == 200
    assert not (start % alignments).any()
    assert not (start % 4).any()
    assert (start + size).max() <= packing.heap_bytes


def test_pins():
    for pins in ({1: 1000}, [-1, 1000, -1], np.array([-1, 1000, -1])):
        assert slotwise.plan(ROWS, pins=pins).offsets[1] == 1000
    with pytest.raises(slotwise.UnsafePlanError):
        slotwise.plan(ROWS, pins={0: 0, 1: 99})


def test_capacity():
    assert slotwise.plan(ROWS, capacity=150).heap_bytes == 150
    for capacity in (149, 0):
        with pytest.raises(slotwise.DoesNotFitError, match="150"):
            slotwise.plan(ROWS, capacity=capacity)


def test_verify():
    slotwise.verify(ROWS, [0, 100, 0])
    with pytest.raises(slotwise.UnsafePlanError):
        slotwise.verify(ROWS, [0, 99, 0])
    with pytest.raises(ValueError, match="alignment"):
        slotwise.verify(ROWS, [0, 100, 0], alignments=[1, 64, 1])
    with pytest.raises(ValueError, match="one value for each row"):
        slotwise.verify(ROWS, [0, 100])


@pytest.mark.parametrize(
    ("lifetimes", "options", "kind", "words"),
    [
        (np.array(ROWS, float), {}, TypeError, "float64"),
        (np.ones((2, 3), bool), {}, TypeError, "bool"),
        ([(0, 1, 2.5)], {}, TypeError, "size of row 0"),
        ([(0, True, 2)], {}, TypeError, "upper of row 0"),
        ([(0, 1, "2")], {}, TypeError, "integer"),
        (np.array([(0, 1, 2), (0, 1, -2)]), {}, ValueError, "size of row 1 is -2"),
        (np.array([(0, 2**63, 2)], np.uint64), {}, ValueError, "upper of row 0"),
        ([(0, 1, 2**64)], {}, ValueError, "size of row 0"),
        ([(0, 1, 2**63), (0, 1, 2**63)], {}, ValueError, "64 bits"),
        ([(3, 1, 2)], {}, ValueError, "row 0 ends at 1"),
        ([(0, 1)], {}, ValueError, "each row"),
        ([(0, 1, 2), (0, 1)], {}, ValueError, "each row"),
        (np.ma.masked_equal(ROWS, 50), {}, ValueError, "masked"),
        ({"lower": [0], "upper": [1]}, {}, ValueError, '"size"'),
        ({"lower": [0, 0], "upper": [1, 1], "size": [1]}, {}, ValueError, "one value for each row"),
        ({"lower": [0], "upper": [1], "size": [1], "offset": [8]}, {}, ValueError, "pins"),
        (ROWS, {"pins": {3: 0}}, ValueError, "pinned row"),
        (ROWS, {"pins": {-1: 0}}, ValueError, "pinned row"),
        (ROWS, {"pins": [-2, 0, 0]}, ValueError, "pins of row 0"),
        (ROWS, {"alignments": [1, 2]}, ValueError, "one value for each row"),
        (ROWS, {"align": 3}, ValueError, "power of two"),
        (ROWS, {"capacity": 1e9}, TypeError, "capacity"),
        (ROWS, {"effort": "most"}, ValueError, "effort"),
    ],
)
def test_nothing_is_cast(lifetimes, options, kind, words):
    with pytest.raises(kind, match=words):
        slotwise.plan(lifetimes, **options)
