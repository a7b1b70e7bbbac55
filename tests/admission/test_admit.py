import csv
import json
import os
import re
import shutil
import subprocess

import pytest

from .answers import AXES, N, X, cannot_run, met, task, unmet
from .binaries import FIXTURES, LTO_IR, elf, entry, fatbin, fixture, padded_ptx, ptx

CARDS = list(csv.DictReader((FIXTURES / "devices.tsv").read_text().splitlines(), delimiter="\t"))
TRANSPOSE = "_Z9transposeILi32EEvPKfPf"
ONE = ptx(".entry one() { ret; }")


def test_built_in_cards_equal_their_table(cli):
    cards = cli.json("admit", "--list-devices")
    keys = ("name", "runtime", "arch", "memory_bytes", "max_shared_bytes_per_block")
    assert [[str(card[key]) for key in keys] for card in cards] == [[card[key] for key in keys] for card in CARDS]
    assert "15,655,239,680" in cli("admit", "--list-devices").stdout


@pytest.mark.parametrize(("code", "has"), [("no_sm75.so", "sm_80, sm_90"), ("program", "sm_80")])
def test_a_binary_without_the_architecture_is_refused(cli, admit, code, has):
    answer = admit(device="t4", code=code)
    assert unmet(answer) == {"code": ("sm_75", has)}
    assert cannot_run(answer)["fill"] == f"built for {has}"
    assert re.search(
        f"code +UNMET +sm_75 +{has}", cli("admit", "--device", "t4", "--code", FIXTURES / code, expect=1).stdout
    )
    assert admit(device="a10", code=code)["admitted"]


@pytest.mark.parametrize(
    ("code", "device", "verdict"),
    [
        ("with_ptx.so", "t4", "met"),
        ("with_ptx.so", "h100", "met"),
        ("with_ptx.so", "v100-16gb", "unmet"),
        ("with_ptx.so", "mi300x", "unmet"),
        ("no_sm75.so", "b200", "unmet"),
        ("no_sm75.so", "jetson-agx-orin-64gb", "unmet"),
        ("kernels.a", "l4", "unmet"),
        ("lz4.fatbin", "b200", "unmet"),
        ("zstd.fatbin", "b200", "met"),
        ("zstd.fatbin", "rtx5090", "met"),
        ("cuda13_sm90a.cubin", "H200", "met"),
        ("cuda12_sm100a.cubin", "rtx5090", "unmet"),
        ("gfx90a.hsaco", "mi250x", "met"),
        ("amd.ccob", "mi300x", "met"),
        ("amd.bundle", "mi250x", "unmet"),
        ("hip.o", "h100", "unmet"),
    ],
)
def test_code_against_cards(admit, code, device, verdict):
    answer = admit(device=device, code=code)
    assert "code" in {"met": met(answer), "unmet": unmet(answer), "unchecked": answer["unchecked"]}[verdict]
    assert "memory" in answer["unchecked"]


def test_features_are_named_in_a_refusal(admit, save):
    answer = admit(device=save({"arch": "gfx90a:xnack+"}), code="gfx90a.hsaco")
    assert unmet(answer) == {"code": ("gfx90a:xnack+", "gfx90a:xnack-")}


def test_without_a_graph_kernels_that_cannot_run_are_listed(admit):
    answer = admit(device="jetson-agx-orin-64gb", code="kernels.a")
    assert (answer["admitted"], answer["runnable_kernels"]) == (True, 2)
    assert cannot_run(answer) == {"lookup": "built for sm_110"}


def test_code_for_other_devices_stays_packed_beyond_a_budget(admit, save):
    large = padded_ptx(ptx(".entry large() {}", "sm_90"), 33 << 20, sm=90)
    code = save(fatbin(entry(ONE)) + fatbin(large))
    answer = admit(device="a10", code=code)
    assert (cannot_run(answer), answer["unlisted_containers"]) == ({}, 1)
    answer = admit("--all", device="a10", code=code)
    assert (cannot_run(answer), answer["unlisted_containers"]) == ({"large": "built for sm_90 PTX"}, 0)


def test_a_kernel_that_may_have_stayed_packed_is_not_called_absent(admit, graph, save):
    code = save(fatbin(padded_ptx(ptx(".entry large() {}", "sm_90"), 33 << 20, sm=90)))
    path = graph(task("large", []))
    assert cannot_run(admit(path, device="a10", code=code)) == {"large": "not found in the code for this device"}
    assert cannot_run(admit(path, "--all", device="a10", code=code)) == {"large": "built for sm_90 PTX"}


def test_only_a_gap_that_might_hide_a_kernel_leaves_code_unchecked(admit, save):
    code = save(fatbin(entry(ptx(".entry one() {}", "sm_90"), sm=90), entry(b"ir", LTO_IR, sm=80)))
    assert "code" in unmet(admit(device="t4", code=code))
    answer = admit(device="a10", code=code)
    assert "code" in answer["unchecked"] and answer["coverage"] == "partial"
    assert "code" in met(admit(device="h100", code=code))


def test_what_a_linker_left_over_does_not_count(admit, save):
    sections = {"__nv_relfatbin": fatbin(entry(ONE)), ".nv_fatbin": b""}
    assert unmet(admit(device="a10", code=save(elf(sections, kind=3)))) == {"code": ("sm_86", "no kernels")}
    assert admit(device="a10", code=save(elf(sections)))["admitted"]


def test_the_driver_must_know_the_code(admit, save):
    assert "runtime" in admit(device="h100", code="with_ptx.so")["unchecked"]
    assert unmet(admit("--driver", "12.4", device="h100", code="with_ptx.so")) == {
        "runtime": ("cuda 13.0", "cuda 12.4")
    }
    assert "runtime" in met(admit("--driver", "13", device="h100", code="with_ptx.so"))
    assert "runtime" in met(admit("--driver", "12.0", device="h100", code="cuda12_sm90a.cubin"))
    newer = ptx(".entry newer() {}", version="8.6")
    assert unmet(admit("--driver", "12.6", device="h100", code=save(newer))) == {"runtime": ("cuda 12.7", "cuda 12.6")}
    answer = admit("--driver", "12.6", device="h100", code=save(fatbin(entry(ONE)) + fatbin(entry(newer))))
    assert answer["admitted"] and cannot_run(answer) == {"newer": "needs a driver for cuda 12.7"}


def test_memory_is_the_slot_and_every_buffer_of_the_callers(cli, admit, graph, save):
    buffers = [{"name": kind, "bytes": 1000 << i, "kind": kind} for i, kind in enumerate(["input", "output", "weight"])]
    args = [{"in": "input"}, {"in": "weight"}, {"out": "output"}, {"scratch": 1 << 20}]
    path = graph(task(), task("work", args), buffers=buffers)
    needed = cli.json("size", path)["slot"]["total_bytes"] + 4096 + 7000
    assert admit(path, device=save({"memory_bytes": needed}))["admitted"]
    assert unmet(admit(path, device=save({"memory_bytes": needed - 1}))) == {"memory": (needed, needed - 1)}
    assert unmet(admit(path, path, device=save({"memory_bytes": 0}))) == {"memory": (needed, 0)}


def test_every_unmet_axis_is_reported_at_once(admit, graph, save):
    requires = {"memory_bytes": 1 << 40, "threads": 8, "arch": ["sm_80", "sm_90"], "runtimes": ["cuda", "rocm"]}
    path = graph(task(args=[X], shared=100), task("absent", block=(1, 1, 65)), requires=requires)
    small = {"memory_bytes": 9, "largest_allocation": 8, "host_memory_bytes": 7, "threads": 6}
    small |= {"arch": "sm_75", "runtime": "sim", "max_shared_bytes_per_block": 5}
    found = unmet(admit(path, device=save(small), code="with_ptx.so"))
    assert set(found) == AXES
    assert found["memory"] == (1 << 40, 9)
    assert found["threads"] == (8, 6)
    assert found["arch"] == ("sm_80, sm_90", "sm_75")
    assert found["runtime"] == ("cuda, rocm", "sim")
    assert found["code"] == ("absent for sm_75", "other kernels for sm_75")
    assert found["shared_memory"] == (100, 5)
    assert found["parameters"] == (8, 12)


def test_what_cannot_be_checked_is_never_met(admit, graph, save):
    path = graph(requires={"threads": 2, "arch": ["sm_75"], "runtimes": ["cuda"]})
    assert set(admit(path, device=save({}))["unchecked"]) == AXES
    assert set(met(admit(path, device="t4"))) == {"memory", "arch", "runtime"}


def test_a_list_means_any_one(admit, graph, save):
    path = graph(requires={"arch": ["sm_90", "gfx942"], "runtimes": ["cuda", "rocm"]})
    for device in ("h100", "mi300x", save({"arch": "sm_90", "runtime": ["sim", "CUDA"]})):
        assert {"arch", "runtime"} <= set(met(admit(path, device=device)))
    assert set(unmet(admit(path, device="l4"))) == {"arch"}


def test_a_target_counts_where_no_architecture_is_required(admit, graph):
    assert "arch" in met(admit(graph(target={"arch": "sm_80"}), device="a10"))
    assert unmet(admit(graph(target={"arch": "sm_80"}), device="t4")) == {"arch": ("sm_80", "sm_75")}


def test_a_block_has_a_limit(admit, graph):
    assert "threads" in met(admit(graph(task(block=(32, 32, 1))), device="t4"))
    assert unmet(admit(graph(task(block=(32, 32, 2))), device="t4")) == {"threads": (2048, 1024)}


@pytest.mark.parametrize("device", ["host", "sim"])
def test_probed_devices(admit, graph, device):
    processors = len(os.sched_getaffinity(0))
    answer = admit(graph(requires={"threads": processors, "runtimes": ["sim"]}), device=device)
    assert {"memory", "largest_allocation", "host_memory", "runtime"} <= set(met(answer))
    found = unmet(admit(graph(requires={"threads": processors + 1, "memory_bytes": 1 << 60}), device=device))
    assert found["threads"] == (processors + 1, processors)
    assert 0 < found["memory"][1] <= os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")


def test_every_kernel_of_a_graph_needs_an_image(admit, graph):
    block_sum = task("block_sum", [X, X, N])
    lookup = task("lookup", [X, {"blob": "00" * 5200}, N])
    jetson = {"device": "jetson-agx-orin-64gb", "code": "kernels.a"}
    assert {"code", "parameters", "shared_memory"} <= set(met(admit(graph(block_sum), **jetson)))
    assert unmet(admit(graph(block_sum, lookup), **jetson)) == {"code": ("lookup for sm_87", "sm_110")}


def test_a_missing_kernel_gets_a_suggestion(admit, graph):
    answer = admit(graph(task("window_sum"), task("add_1")), device="t4", code="with_ptx.so")
    assert "_Z10window_sumi6WindowPf" in cannot_run(answer)["window_sum"]
    assert "add_one" in cannot_run(answer)["add_1"]
    assert "parameters" in answer["unchecked"]


@pytest.mark.parametrize(
    ("code", "device"), [("with_ptx.so", "t4"), ("with_ptx.so", "h100"), ("gfx90a.hsaco", "mi250x")]
)
def test_arguments_must_match_the_parameters(admit, graph, code, device):
    def parameters(args):
        path = graph(task(args=args), scalars=[{"name": "n", "type": "i32"}])
        answer = admit(path, device=device, code=code)
        return "met" if "parameters" in met(answer) else unmet(answer)["parameters"]

    assert parameters([X, N]) == parameters([{"scratch": 64}, {"scalar": "n"}]) == "met"
    assert parameters([X, {"i64": 4}]) == (16, 12)
    assert parameters([X, N, N]) == (16, 12)
    assert parameters([]) == (0, 12)
    assert parameters([N, N, N]) == (12, 12)


def test_structs_and_hidden_arguments(admit, graph):
    window_sum = task("_Z10window_sumi6WindowPf", [N, {"blob": "00" * 32}, X])
    assert "parameters" in met(admit(graph(window_sum), device="h100", code="no_sm75.so"))
    assert "parameters" in met(admit(graph(task("block_size", [X])), device="mi300x", code="hip.o"))


@pytest.mark.parametrize(("device", "limit"), [("a100-80gb", 166912), ("h100", 232448)])
def test_static_and_dynamic_shared_memory_add_up_without_the_reserve(admit, graph, device, limit):
    def answer(dynamic):
        return admit(graph(task(TRANSPOSE, [X, X], dynamic)), device=device, code="no_sm75.so")

    assert met(answer(limit - 4224))["shared_memory"] == limit
    assert unmet(answer(limit - 4223)) == {"shared_memory": (limit + 1, limit)}


def test_shared_memory_of_ptx_is_unchecked_unless_it_is_surely_too_much(admit, graph):
    assert "shared_memory" in admit(graph(), device="h100", code="with_ptx.so")["unchecked"]
    assert "shared_memory" in unmet(admit(graph(task(shared=1 << 20)), device="h100", code="with_ptx.so"))
    assert "shared_memory" in unmet(admit(graph(task(shared=1 << 20)), device="h100"))


def test_without_a_graph_one_kernel_that_fits_is_enough(admit, save):
    device = save({"arch": "sm_80", "max_shared_bytes_per_block": 2000})
    answer = admit(device=device, code="no_sm75.so")
    assert answer["admitted"] and cannot_run(answer) == {TRANSPOSE: "needs 4224 bytes of shared memory"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_row_of_the_table_is_a_profile(admit, graph, save, encoding):
    row = save(json.dumps(CARDS[0], indent=1).replace("\n", "\r\n").encode(encoding), "card.json")
    path = graph(task(shared=1 << 20), requires={"memory_bytes": 1 << 40, "arch": ["sm_90"], "runtimes": ["rocm"]})
    assert admit(path, device=row)["unmet"] == admit(path, device="t4")["unmet"]


@pytest.mark.parametrize(
    ("profile", "cause"),
    [
        ({"memory_byte": 1}, 'did you mean "memory_bytes"'),
        ({"memory_bytes": -1}, "memory_bytes"),
        ({"arch": 75}, "arch"),
        ({"name": "n" * 64}, "63 bytes"),
        ({"driver_version": "550.54.15"}, "not a CUDA version"),
        ([], "one JSON object"),
        (b'{"arch": ', "line 1"),
    ],
)
def test_a_bad_profile_is_refused(cli, graph, save, profile, cause):
    message = cli.refusal("admit", graph(), "--device", save(profile, "card.json"))
    assert "card.json" in message and cause in message


def test_mistaken_commands(cli, graph, save):
    assert 'did you mean "h100"' in cli.refusal("admit", graph(), "--device", "h100x")
    assert "cannot open" in cli.refusal("admit", graph(), "--device", "absent.json")
    assert "nothing to admit" in cli.refusal("admit", "--device", "t4")
    assert "--dim needs a graph" in cli.refusal("admit", "--code", FIXTURES / "program", "--dim", "n=1")
    assert "truncated" in cli.refusal("admit", "--device", "t4", "--code", save(fixture("with_ptx.so")[:9000]))
    assert cli("admit", graph()).stdout.startswith("admitted on host")


def test_a_new_axis_does_not_compile_until_it_is_handled(root, tmp_path):
    def compiles():
        flags = ["-std=c11", "-D_GNU_SOURCE", "-fsyntax-only", "-Werror=switch", f"-I{tmp_path}", f"-I{root}"]
        return subprocess.run(["cc", *flags, root / "admission/admit.c"], capture_output=True, text=True, check=False)

    shutil.copytree(root / "include/slotwise", tmp_path / "slotwise")
    assert compiles().returncode == 0
    header = tmp_path / "slotwise/admission.h"
    header.write_text(header.read_text().replace("typedef enum sw_axis {", "typedef enum sw_axis { SW_AXIS_NEW = 99,"))
    done = compiles()
    assert done.returncode != 0 and "SW_AXIS_NEW" in done.stderr
