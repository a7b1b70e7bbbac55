"""Small programs for the tests of `slotwise.torch`, in each form that a user may hold them."""

import io

import pytest
import slotwise.torch
import torch

PAGE = 32 * 32 * 4


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.register_buffer("cache", torch.zeros(32, 32))

    def forward(self, x):
        return self.function(self, x)


def export(function, dynamic=None):
    return torch.export.export(Function(function), (torch.ones(32, 32),), dynamic_shapes=dynamic and (dynamic,))


def checked(program, **options):
    plan = slotwise.torch.graph(program, **options).plan(align=1)
    assert slotwise.run(plan).checksums == slotwise.run(plan.graph.plan(alias="none", mode="parallel")).checksums
    return plan


def reloaded(program):
    stream = io.BytesIO()
    torch.export.save(program, stream)
    return torch.export.load(io.BytesIO(stream.getvalue()))


def decomposed(program):
    return program.run_decompositions()


forms = pytest.mark.parametrize("form", [lambda program: program, decomposed, reloaded])
