"""What is required must be shown to be met."""

import pytest

from .answers import X, cannot_run, met, task, unmet, unproven
from .binaries import CUBIN, FIXTURES, LTO_IR, entry, fatbin, padded_ptx, ptx

CASES = FIXTURES / "cannot_run"
ONE = ptx(".entry one() { ret; }")
H100_SHARED = 232448


def test_a_gpu_graph_is_refused_on_a_machine_that_lists_no_gpu(cli, admit):
    answer = admit(CASES / "needs_gpu.json", device=CASES / "says_nothing.json")
    assert (set(unproven(answer)), unmet(answer)) == ({"memory", "arch", "runtime"}, {})
    text = cli("admit", CASES / "needs_gpu.json", "--device", CASES / "says_nothing.json", expect=1).stdout
    assert text.startswith("refused") and 'memory: give "memory_bytes" in the profile' in text
    assert admit(CASES / "needs_gpu.json", device="h200")["admitted"]


@pytest.mark.parametrize(
    ("stated", "axis", "key", "value"),
    [
        ({"requires": {"memory_bytes": 1}}, "memory", "memory_bytes", 1 << 20),
        ({"requires": {"threads": 2}}, "threads", "threads", 2),
        ({"requires": {"arch": ["sm_90"]}}, "arch", "arch", "sm_90"),
        ({"requires": {"runtimes": ["cuda"]}}, "runtime", "runtime", "cuda"),
        ({"target": {"arch": "sm_80"}}, "arch", "arch", "sm_86"),
    ],
)
def test_each_stated_requirement_asks_for_its_key(admit, graph, save, stated, axis, key, value):
    paths = graph(), graph(**stated)
    assert unproven(admit(*paths, device=save({}))) == {axis: f'give "{key}" in the profile'}
    assert admit(*paths, device=save({key: value}))["admitted"]


def test_what_nobody_stated_does_not_refuse(admit, graph, save):
    assert admit(graph(task(shared=1 << 20, block=(1024, 1, 1))), device=save({}))["admitted"]
    answer = admit(
        graph(requires={"runtimes": ["cuda"]}), device=save({"arch": "sm_80", "runtime": "cuda"}), code="no_sm75.so"
    )
    assert answer["admitted"] and {"memory", "runtime"} <= set(answer["unchecked"])


def test_an_unknown_driver_does_not_hide_an_unknown_runtime(admit, graph, save):
    path = graph(requires={"runtimes": ["cuda"]})
    assert set(unproven(admit(path, "--driver", "13.0", device=save({"arch": "sm_80"}), code="no_sm75.so"))) == {
        "runtime"
    }
    assert set(unproven(admit(path, device=save({"arch": "sm_80"}), code="no_sm75.so"))) == {"runtime"}


def test_features_that_the_profile_leaves_out_are_not_assumed(admit, graph, save):
    bare = save({"arch": "gfx90a"})
    assert "features" in unproven(admit(device=bare, code="gfx90a.hsaco"))["code"]
    assert "features" in unproven(admit(graph(requires={"arch": ["gfx90a:xnack-"]}), device=bare))["arch"]
    assert admit(graph(requires={"arch": ["gfx90a:xnack-", "gfx90a"]}), device=bare)["admitted"]


def test_host_tensor_data_needs_program_mode(admit, graph):
    path = graph(requires={"host_tensor_data": True})
    assert unmet(admit(path, device="host")) == {"runtime": ("program mode", "kernel mode")}
    assert admit(path, "--program-mode", device="host")["admitted"]


def test_an_undersized_graph_is_never_admitted(admit, graph, save):
    whole, partial = graph(), graph(name="partial", undersized=["a part is missing"])
    assert {"memory", "largest_allocation", "host_memory"} <= set(met(admit(whole, device="host")))
    answer = admit(whole, partial, device="host")
    assert {"largest_allocation", "host_memory"} <= set(answer["unchecked"])
    assert 'graph "partial" are too low: a part is missing' in unproven(answer)["memory"]
    assert set(unproven(admit(partial, device=save({})))) == {"memory"}
    assert "memory" in unmet(admit(partial, device=save({"memory_bytes": 4096})))


@pytest.mark.parametrize("with_graph", [False, True])
def test_code_is_refused_unless_it_is_shown_to_load(admit, graph, save, with_graph):
    def doubt(code, device="a10"):
        answer = admit(*([graph(task("one", []))] if with_graph else []), device=device, code=save(code))
        assert not answer["unmet"]
        return unproven(answer).get("code")

    whole = fatbin(entry(ONE), entry(ptx("", "sm_90"), sm=90))
    assert doubt(whole) is None
    assert doubt(whole, save({})) == 'give "arch" in the profile'
    assert "could not be read" in doubt(fatbin(entry(b"ir", LTO_IR)))
    assert doubt(fatbin(entry(b"ir", LTO_IR)) + whole) is None
    assert "damaged" in doubt(whole[:-8])
    assert "damaged" in doubt(ONE + b".entry two() { re")
    assert "damaged" in doubt(fatbin(entry(b"no ELF", CUBIN), entry(ONE)))
    assert doubt(fatbin(entry(b"no ELF", CUBIN, sm=90), entry(ONE))) is None


def test_without_a_graph_the_same_kernel_must_pass_every_axis(admit, save):
    newer = fatbin(entry(ptx(".entry newer() {}", "sm_90", "9.0"), sm=90))
    renamed = fatbin(entry(ptx(".entry one() {}", "sm_101a"), sm=101, flags=0x100000))
    answer = admit(device=save({"arch": "sm_110", "driver_version": "12.9"}), code=save(newer + renamed))
    assert (set(unproven(answer)), answer["runnable_kernels"]) == ({"code"}, 0)
    assert admit(device=save({"arch": "sm_110", "driver_version": "13.0"}), code=save(newer + renamed))["admitted"]


def test_tegra_takes_no_other_chips_cubin(admit):
    assert unmet(admit(device="jetson-agx-orin-64gb", code=CASES / "sm80_only.fatbin")) == {
        "code": ("sm_87", "sm_80, sm_90")
    }
    assert admit(device="a10", code=CASES / "sm80_only.fatbin")["admitted"]
    assert admit(device="jetson-agx-orin-64gb", code="with_ptx.so")["admitted"]


def test_zstd_needs_a_driver_for_12_4(admit, save):
    for code in (CASES / "zstd_entry.fatbin", save(fatbin(padded_ptx(ONE, 8)))):
        assert unmet(admit("--driver", "12.3", device="h100", code=code)) == {"runtime": ("cuda 12.4", "cuda 12.3")}
        assert admit("--driver", "12.4", device="h100", code=code)["admitted"]
        assert admit(device="h100", code=code)["admitted"]
    assert "runtime" in unmet(admit("--driver", "12.0", device="h100", code=CASES / "zstd_entry.fatbin"))
    assert admit("--driver", "12.0", device="h100", code="lz4.fatbin")["admitted"]
    assert admit("--driver", "12.0", device="mi300x", code="amd.ccob")["admitted"]


@pytest.mark.parametrize(("size", "obstacles"), [(4096, {}), (4097, {"wide": "needs a driver for cuda 12.1"})])
def test_over_4_kib_of_parameters_need_a_driver_for_12_1(admit, save, size, obstacles):
    code = save(ptx(f".entry wide(.param .b8 blob[{size}]) {{}}"))
    assert cannot_run(admit("--driver", "12.0", device="h100", code=code)) == obstacles


def test_shared_memory_beyond_what_every_gpu_has_needs_the_profiles_figure(admit, graph, save):
    def doubts(shared):
        return unproven(admit(graph(task(shared=shared)), device=save({"arch": "sm_80"}), code="no_sm75.so"))

    assert doubts(48 << 10) == {}
    assert doubts((48 << 10) + 1) == {"shared_memory": 'give "max_shared_bytes_per_block" in the profile'}


@pytest.mark.parametrize(
    ("module", "body", "most"),
    [
        (".extern .shared .align 16 .b8 all[];", "ld.shared.u32 %r1, [all];", 0),
        ("", ".reg .b32 %r<2>; .shared .align 4 .b8 a[4096]; .shared .f32 b[4][8]; ret;", 4224),
        ("", "ret; { .shared .b8 late[64]; }", 64),
        (".shared .b8 a[16]; .shared .b8 b[32]; .visible.shared .b8 c[64];", "", 112),
        (".entry other() { .shared .b8 own[4096]; }", "", 0),
        (".func helper() { .shared .b8 a[4096]; }", "", 4096),
        ("// .shared .b8 a[64];\n/* .shared .b8 b[64]; */", "", 0),
        (".shared .b8 a[16], b[16];", "", 48 << 10),
    ],
)
def test_ptx_is_shown_to_fit_by_its_shared_declarations(admit, graph, save, module, body, most):
    code = save(ptx(f"{module}\n.entry one() {{ {body} }}"))
    assert admit(graph(task("one", [], H100_SHARED - most)), device="h100", code=code)["admitted"]
    answer = admit(graph(task("one", [], H100_SHARED - most + 1)), device="h100", code=code)
    assert set(unproven(answer) if most > 0 else unmet(answer)) == {"shared_memory"}


def test_the_compilers_own_ptx_is_bounded_exactly(admit, graph):
    def answer(dynamic):
        return admit(graph(task("_Z9transposeILi32EEvPKfPf", [X, X], dynamic)), device="h100", code="basic.ptx")

    assert answer(H100_SHARED - 4224)["admitted"]
    assert "give machine code for sm_90" in unproven(answer(H100_SHARED - 4223))["shared_memory"]


@pytest.mark.parametrize(("target", "admitted"), [("sm_90a", True), ("sm_90", False)])
def test_only_ptx_for_one_chip_may_declare_over_48_kib(admit, graph, save, target, admitted):
    code = save(ptx(".entry one() { .shared .b8 own[65536]; }", target))
    assert admit(graph(task("one", [])), device="h100", code=code)["admitted"] == admitted
