"""The adapter's logic, with stand-ins for ExecuTorch's classes. test_executorch.py uses the real ones."""

import sys
from collections import namedtuple
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
import slotwise
from slotwise.executorch import algorithm


@dataclass(eq=False)
class Spec:
    size: int
    lifetime: tuple
    mem_id: int | None = None
    alignment: int = 1

    def realign(self, alignment):
        self.alignment = alignment

    @property
    def allocated_memory(self):
        return -(-self.size // self.alignment) * self.alignment


def inside(size, lifetime, **fields):
    spec = Spec(size, lifetime)
    vars(spec).update(fields)
    return spec


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    module = SimpleNamespace(
        MemoryAlgoResult=namedtuple("MemoryAlgoResult", "spec_dict bufsizes"),
        SpecAllocResult=namedtuple("SpecAllocResult", "mem_id mem_obj_id mem_offset"),
    )
    monkeypatch.setitem(sys.modules, "executorch.exir.memory_planning", module)


def arrange(specs, alignment=16, padding=0, **module):
    places, sizes = algorithm(alignment, specs, SimpleNamespace(**module), None, padding)
    assert set(places) == set(specs)
    return [(places[spec].mem_id, places[spec].mem_offset) for spec in specs], sizes


def test_an_empty_plan():
    assert arrange([], padding=64) == ([], [0, 0])


def test_lifetimes_include_both_ends():
    assert arrange([Spec(10, (0, 1)), Spec(10, (2, 3))])[1] == [0, 16]
    assert arrange([Spec(10, (0, 2)), Spec(10, (2, 3))])[1] == [0, 32]
    assert arrange([Spec(10, (2, 2)), Spec(10, (2, 2))], alignment=24)[1] == [0, 48]


def test_each_arena_is_planned_and_padded_alone():
    assert arrange([Spec(16, (0, 1)), Spec(32, (0, 1), 3)], padding=64) == ([(1, 0), (3, 0)], [0, 80, 0, 96])


def test_bodies_of_an_unknown_kind_lie_below():
    assert arrange([Spec(16, (0, 1))], input_mem_buffer_sizes=[0, 48]) == ([(1, 48)], [0, 64])
    assert arrange([Spec(16, (0, 1))], alignment=128, input_mem_buffer_sizes=[0, 192]) == ([(1, 256)], [0, 384])
    assert arrange([Spec(16, (0, 1), 2)], input_mem_buffer_sizes=[0, 48]) == ([(2, 0)], [0, 48, 16])


@pytest.mark.parametrize("field", ["inplace_base", "storage_base"])
def test_a_guest_takes_its_base_and_lengthens_its_life(field):
    base = Spec(32, (0, 1), 2)
    guest = inside(32, (1, 2), **{field: base})
    last = inside(32, (2, 5), **{field: guest})
    places, sizes = arrange([last, guest, base, Spec(32, (4, 4), 2)])
    assert places[0] == places[1] == places[2] != places[3]
    assert sizes == [0, 0, 64]


def test_offsets_in_bases_add_up():
    base = Spec(128, (0, 1))
    half = inside(64, (0, 1), storage_base=base, storage_base_offset=64)
    part = inside(16, (0, 1), storage_base=half, storage_base_offset=32)
    assert arrange([part, half, base]) == ([(1, 96), (1, 64), (1, 0)], [0, 128])


def test_the_order_of_specs_does_not_matter():
    specs = [Spec(16 * (i * 7 % 5 + 1), (i, i + i % 4)) for i in range(40)]
    assert arrange(specs)[0] == arrange(specs[::-1])[0][::-1]


def test_broken_specs_are_refused():
    base, loop = Spec(32, (0, 1)), Spec(16, (0, 1))
    loop.storage_base = loop
    for specs, words in [
        ([inside(16, (0, 1), storage_base=base)], "not planned"),
        ([loop], "itself"),
        ([base, inside(32, (0, 1), storage_base=base, storage_base_offset=16)], "cannot lie"),
        ([base, inside(16, (0, 1), storage_base=base, storage_base_offset=8)], "cannot lie"),
        ([Spec(16, (None, None))], "no lifetime"),
    ]:
        with pytest.raises(slotwise.InvalidInputError, match=words):
            arrange(specs)


def test_the_verifier_stops_a_faulty_planner(monkeypatch):
    monkeypatch.setattr("slotwise._library.lib.sw_pack", lambda *_: 0)  # leaves every offset 0
    with pytest.raises(slotwise.UnsafePlanError):
        arrange([Spec(16, (0, 1)), Spec(16, (0, 1))])
