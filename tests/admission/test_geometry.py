"""A task's grid and block, against the device and the bounds in its kernel's code."""

import pytest

from .answers import X, cannot_run, met, task, unmet, unproven
from .binaries import CUBIN, FIXTURES, entry, fatbin, fixture, ptx

CASES = FIXTURES / "cannot_run"
NVIDIA_FORMS = ["bounds.ptx", "cuda12_bounds.cubin", "cuda13_bounds.cubin"]


@pytest.fixture
def launch(admit, graph):
    """The verdict, or the two figures of the rule that is broken."""

    def judge(kernel, code, block=(32, 1, 1), grid=(1, 1, 1), device="h100"):
        answer = admit(graph(task(kernel, [X], block=block, grid=grid)), device=device, code=code)
        assert set(unmet(answer)) <= {"geometry"}
        assert code is None or (kernel in cannot_run(answer)) == bool(answer["unmet"])
        if "geometry" in answer["unchecked"]:
            return "unproven" if unproven(answer) else "unchecked"
        return unmet(answer).get("geometry", "met")

    return judge


@pytest.mark.parametrize(
    ("name", "code", "figures", "cause"),
    [
        ("launch_axes", None, (100000, 65535), "grid[1]"),
        ("hungry", "limits.cubin", (131072, 65536), "128 registers"),
        ("bounded", "limits.cubin", (256, 128), "launch bounds"),
        ("clustered", "limits.cubin", (3, 2), "cluster"),
        ("exact", "reqntid.cubin", (64, 128), "requires 128x1x1"),
        ("exact", "reqntid.ptx", (64, 128), "requires 128x1x1"),
    ],
)
def test_launches_that_the_driver_refuses(admit, name, code, figures, cause):
    answer = admit(CASES / f"{name}.json", device="h100", code=code and CASES / code)
    assert unmet(answer) == {"geometry": figures}
    assert cause in answer["unmet"][0]["detail"]


def test_the_same_kernels_run_within_their_bounds(launch):
    assert launch("hungry", CASES / "limits.cubin", (512, 1, 1)) == "met"
    assert launch("hungry", CASES / "limits.cubin", (171, 3, 1)) == (81920, 65536)
    assert launch("bounded", CASES / "limits.cubin", (128, 1, 1)) == "met"
    assert launch("clustered", CASES / "limits.cubin", grid=(4, 3, 1)) == "met"
    assert launch("exact", CASES / "reqntid.cubin", (128, 1, 1)) == "met"


def test_a_task_without_geometry_is_admitted_and_unchecked(admit, graph):
    answer = admit(CASES / "no_launch.json", device="h100", code=CASES / "limits.cubin")
    assert answer["admitted"] and {"geometry", "threads"} <= set(answer["unchecked"])
    too_wide = graph(task("bounded", [X], block=(256, 1, 1)))
    assert "geometry" in unmet(admit(CASES / "no_launch.json", too_wide, device="h100", code=CASES / "limits.cubin"))


def test_each_axis_has_its_limit(launch, save):
    for device in ("t4", save({"arch": "sm_90"}), save({"runtime": "cuda"})):
        assert launch("k", None, (16, 1, 64), (2**31 - 1, 65535, 65535), device) == "unchecked"
        assert launch("k", None, grid=(2**31, 1, 1), device=device) == (2**31, 2**31 - 1)
        assert launch("k", None, grid=(1, 1, 65536), device=device) == (65536, 65535)
        assert launch("k", None, (1, 1, 65), device=device) == (65, 64)
    assert launch("k", None, (32, 33, 1), device=save({"arch": "sm_90"})) == (1056, 1024)
    assert launch("k", None, (1, 1, 128), (1, 100000, 1), "host") == "unchecked"


def test_amd_limits_the_threads_along_an_axis(launch):
    assert launch("k", None, (1, 1, 128), (1, 100000, 2**25 - 1), "mi300x") == "unchecked"
    assert launch("k", None, (1, 1, 128), (1, 1, 2**25), "mi300x") == (2**32, 2**32 - 1)


@pytest.mark.parametrize(("code", "device"), [*((code, "h100") for code in NVIDIA_FORMS), ("bounds.hsaco", "mi250x")])
def test_launch_bounds_limit_the_product_and_a_required_block_each_axis(launch, code, device):
    assert launch("bounded", code, (128, 1, 1), device=device) == "met"
    assert launch("bounded", code, (43, 3, 1), device=device) == (129, 128)
    assert launch("exact", code, (32, 4, 1), device=device) == "met"
    assert launch("exact", code, (128, 1, 1), device=device) == (128, 32)
    assert launch("exact", code, (32, 2, 1), device=device) == (2, 4)


@pytest.mark.parametrize("code", NVIDIA_FORMS)
def test_clusters(launch, code):
    assert launch("clustered", code, grid=(4, 6, 5)) == "met"
    assert launch("clustered", code, grid=(6, 4, 1)) == (4, 3)
    assert launch("wide_cluster", code, grid=(4, 2, 2)) == (16, 8)
    assert launch("any_cluster", code) == (1, 0)


def test_a_kernel_with_a_block_size_counts_its_grid_in_clusters(launch, save):
    directives = ".blocksareclusters .reqntid 64, 1, 1 .reqnctapercluster 2, 1, 1"
    for code in ("block_size.cubin", save(ptx(f".entry sized(.param .u64 y) {directives} {{}}", "sm_90", "9.0"))):
        assert launch("sized", code, (64, 1, 1), (3, 1, 1)) == launch("sized", code, (1, 1, 1)) == "met"
        assert launch("sized", code, (32, 1, 1)) == (32, 64)
        assert launch("sized", code, (64, 1, 1), (2**30, 1, 1)) == (2**31, 2**31 - 1)


def test_the_registers_of_ptx_must_be_shown_to_fit(launch, save):
    assert launch("plain", "bounds.ptx", (256, 1, 1)) == "met"
    assert launch("plain", "bounds.ptx", (257, 1, 1)) == "unproven"
    assert launch("plain", "cuda13_bounds.cubin", (1024, 1, 1)) == "met"
    for directive, verdict in [
        (".maxntid 1024", "met"),
        (".maxntid 2048", "unproven"),
        (".maxnreg 64", "met"),
        (".maxnreg 65", "unproven"),
    ]:
        assert launch("k", save(ptx(f".entry k(.param .u64 y) {directive} {{}}")), (1024, 1, 1)) == verdict


def test_the_bounds_are_those_of_the_image_that_the_device_loads(launch, save):
    text = ptx(".entry bounded(.param .u64 y) .maxntid 64 {}")
    code = save(fatbin(entry(text), entry(fixture("cuda13_bounds.cubin"), CUBIN, sm=90)))
    assert launch("bounded", code, (128, 1, 1)) == "met"
    assert launch("bounded", code, (128, 1, 1), device="a10") == (128, 64)


def test_every_task_is_checked(admit, graph):
    good, bad = task("bounded", [X]), task("bounded", [X], block=(256, 1, 1)) | {"name": "last"}
    assert "geometry" in met(admit(graph(good), device="h100", code="bounds.ptx"))
    assert 'task "last"' in cannot_run(admit(graph(good, bad), device="h100", code="bounds.ptx"))["bounded"]


@pytest.mark.parametrize("code", NVIDIA_FORMS)
def test_the_listing_gives_the_bounds(cli, code):
    [found] = cli.json("kernels", FIXTURES / code)["code_objects"]
    stated = {k["name"]: {key: value for key, value in k.get("bounds", {}).items() if value} for k in found["kernels"]}
    assert stated == {
        "plain": {},
        "bounded": {"max_threads": 128},
        "exact": {"block": [32, 4, 1]},
        "clustered": {"cluster": [2, 3, 1], "needs_cluster": True},
        "wide_cluster": {"cluster": [4, 2, 2]},
        "any_cluster": {"needs_cluster": True},
        "capped": {"max_registers": 40} if code.endswith("ptx") else {},
    }
    assert "clusters of 2x3x1 blocks" in cli("kernels", FIXTURES / code, "--kernel", "clustered").stdout


@pytest.mark.parametrize("directive", [".maxntid 0", ".reqntid", ".reqntid 1,", ".reqnctapercluster 4294967296"])
def test_a_bad_bound_is_refused(cli, save, directive):
    assert "kernel k: a launch bound is not" in cli.refusal("kernels", save(ptx(f".entry k() {directive} {{}}")))


def test_a_damaged_bounds_record_is_refused(cli, save):
    record = bytes.fromhex("04100c00 80000000")
    damaged = (CASES / "reqntid.cubin").read_bytes().replace(record, record[:4] + bytes(4))
    assert "launch bounds record" in cli.refusal("kernels", save(damaged))
