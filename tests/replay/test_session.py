"""slotwise.onnxruntime on the stock wheel."""

import gc
import os
import queue
import random
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx.parser
import onnxruntime
import pytest
import slotwise
from slotwise.onnxruntime import InferenceSession

pytestmark = pytest.mark.frameworks

ATTENTION = """
<ir_version: 9, opset_import: ["": 18]>
attention (float[batch, length, 64] x) => (float[batch, length, 64] y, float[batch, 1, 1] peak) {
    keys = Transpose<perm = [0, 2, 1]>(x)
    scores = MatMul(x, keys)
    weights = Softmax(scores)
    mixed = MatMul(weights, x)
    squashed = Tanh(mixed)
    y = Add(squashed, x)
    axes = Constant<value_ints = [1, 2]>()
    peak = ReduceMax(y, axes)
}"""
LOOP = """
<ir_version: 9, opset_import: ["": 18]>
loop (float[rows, 64] x, int64 trips) => (float[rows, 64] y) {
    last = Loop(trips, , x) <body = body (int64 i, bool go, float[rows, 64] a) => (bool on, float[rows, 64] c) {
        on = Identity(go)
        b = Tanh(a)
        c = Add(a, b)
    }>
    y = Sigmoid(last)
}"""
OTHER_TYPES = """
<ir_version: 9, opset_import: ["": 18]>
other (float[rows, 64] x) => (seq(float[1, 64]) pieces, string[rows, 64] words) {
    squashed = Tanh(x)
    pieces = SplitToSequence(squashed)
    words = Cast<to = 8>(x)
}"""


def model_of(text):
    return onnx.parser.parse_model(text).SerializeToString()


MODEL = model_of(ATTENTION)
PLAIN = onnxruntime.InferenceSession(MODEL)


def feeds(batch=4, length=128, seed=0):
    return {"x": np.random.default_rng(seed).standard_normal((batch, length, 64), np.float32)}


def are_right(outputs, given):
    return all(np.array_equal(a, b) for a, b in zip(outputs, PLAIN.run(None, given), strict=True))


def options(**fields):
    made = onnxruntime.SessionOptions()
    for name, value in fields.items():
        setattr(made, name, value)
    return made


def recorded(**settings):
    session = InferenceSession(MODEL, options(log_severity_level=4), **settings)
    session.record(feeds())
    return session


def test_the_first_run_records_and_later_ones_are_served():
    session = InferenceSession(MODEL)
    assert isinstance(session, onnxruntime.InferenceSession)
    assert session.slot_bytes == 0
    for seed in range(3):
        assert are_right(session.run(None, feeds(seed=seed)), feeds(seed=seed))
    scores, y = 4 * 128 * 128 * 4, feeds()["x"].nbytes
    assert scores + y <= session.peak_bytes <= session.slot_bytes <= session.peak_bytes + y + 1024 < 3 * scores
    assert session._hook.stats().hits > 0
    assert session.misses == 0


def test_one_recording_serves_smaller_shapes():
    session = recorded(strict=True)
    pick = random.Random(0).randint
    for shape in [(1, 1), (4, 1), *((pick(1, 4), pick(1, 128)) for _ in range(30))]:
        assert are_right(session.run(None, feeds(*shape)), feeds(*shape))
    assert session.misses == 0


@pytest.mark.parametrize("strict", [False, True])
def test_kept_outputs_survive_later_runs_recordings_and_the_session(strict):
    session = recorded(strict=strict)
    given = [feeds(1 + seed % 4, 128 - 9 * seed, seed) for seed in range(12)]
    kept = [session.run(None, one) for one in given]
    session.record(feeds(8))
    session.run(None, feeds(8))
    assert session.misses == 0
    del session
    gc.collect()
    recorded().run(None, feeds())
    assert all(map(are_right, kept, given))


def test_an_output_may_be_the_next_input():
    session = recorded(strict=True)
    ours = theirs = feeds()["x"]
    for _ in range(5):
        ours, theirs = session.run(["y"], {"x": ours})[0], PLAIN.run(["y"], {"x": theirs})[0]
    assert np.array_equal(ours, theirs)


def test_a_first_run_of_one_output_serves_the_other():
    session = InferenceSession(MODEL, strict=True)
    (peak,) = session.run(["peak"], feeds())
    y = session.run(["y"], feeds())[0]
    assert are_right([y, peak], feeds())
    assert session._hook.stats().moved == 0


def test_a_larger_run_is_right_and_counts_its_misses():
    session = recorded()
    before = session.slot_bytes
    assert are_right(session.run(None, feeds(8, 200)), feeds(8, 200))
    misses = session.misses
    assert misses > 0
    assert are_right(session.run(None, feeds()), feeds())
    assert (session.misses, session.slot_bytes) == (misses, before)


def test_strict_mode_refuses_cleanly_and_the_session_still_works():
    session = recorded(strict=True)
    kept = session.run(None, feeds(seed=1))
    for shape in [(5, 128), (4, 129), (64, 128), (1, 600)]:
        with pytest.raises(slotwise.DoesNotFitError, match=f"strict slot of {session.slot_bytes} bytes"):
            session.run(None, feeds(*shape))
        assert are_right(session.run(None, feeds()), feeds())
    assert are_right(kept, feeds(seed=1))
    assert session.misses == 4
    session.record(feeds(1, 600))
    assert are_right(session.run(None, feeds(1, 600)), feeds(1, 600))
    assert are_right(session.run(None, feeds()), feeds())


def test_a_run_that_fails_raises_the_runtimes_error_and_records_nothing():
    session = InferenceSession(MODEL, strict=True)
    with pytest.raises(Exception, match="INVALID_ARGUMENT"):
        session.run(None, {"x": np.zeros((1, 2, 3), np.float32)})
    with pytest.raises(Exception, match="absent"):
        session.run(["absent"], feeds())
    assert session.slot_bytes == 0
    assert are_right(session.run(None, feeds()), feeds())


@pytest.mark.parametrize(("settings", "most_slots"), [({}, 4), ({"max_slots": 2}, 2), ({"strict": True}, 1)])
def test_threads_share_a_session(settings, most_slots):
    session = recorded(**settings)
    given = [feeds(4, 128 - seed, seed) for seed in range(80)]
    with ThreadPoolExecutor(4) as pool:
        assert all(map(are_right, list(pool.map(lambda one: session.run(None, one), given)), given))
    assert session.misses == 0
    assert session._hook.stats().slot_count <= most_slots


def test_threads_make_sessions_at_once_and_each_has_its_own_slot():
    def make(batch):
        session = InferenceSession(MODEL, strict=True)
        assert all(are_right(session.run(None, feeds(batch)), feeds(batch)) for _ in range(2))
        return session.peak_bytes

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(make, range(1, 9))) == list(map(make, range(1, 9)))


def test_options_serve_a_plain_session_afterwards():
    shared = options()
    session = InferenceSession(MODEL, shared, strict=True)
    session.record(feeds(1))
    plain = onnxruntime.InferenceSession(MODEL, shared)
    assert plain.get_session_options().enable_mem_pattern
    assert not session.get_session_options().enable_mem_pattern
    assert are_right(plain.run(None, feeds(8)), feeds(8))
    assert session._hook.stats().hits == session.misses == 0


@pytest.mark.parametrize("output", ["the runtime's", "ours"])
@pytest.mark.parametrize("first", ["feeds", "binding"])
def test_io_binding(first, output):
    session = InferenceSession(MODEL, strict=True)
    binding = session.io_binding()
    x, y = feeds()["x"], feeds()["x"]
    binding.bind_cpu_input("x", x)
    if output == "ours":
        binding.bind_ortvalue_output("y", onnxruntime.OrtValue.ortvalue_from_numpy(y))
    else:
        binding.bind_output("y")
    binding.bind_output("peak")
    session.record(binding if first == "binding" else feeds())
    for seed in range(3):
        x[:] = feeds(seed=seed)["x"]
        session.run_with_iobinding(binding)
        assert are_right(binding.copy_outputs_to_cpu(), feeds(seed=seed))
    values = binding.get_outputs()
    del session, binding
    gc.collect()
    assert are_right([value.numpy() for value in values], feeds(seed=2))


def test_ort_values():
    session = recorded(strict=True)
    wrap = onnxruntime.OrtValue.ortvalue_from_numpy
    kept = [session.run_with_ort_values(None, {"x": wrap(feeds(seed=seed)["x"])}) for seed in range(4)]
    assert are_right(session.run(None, {"x": wrap(feeds()["x"])}), feeds())
    assert are_right(session.run(None, {"x": feeds(1, 2)["x"].tolist()}), feeds(1, 2))
    with pytest.raises(slotwise.DoesNotFitError):
        session.run_with_ort_values(None, {"x": wrap(feeds(16)["x"])})
    del session
    assert all(are_right([value.numpy() for value in kept[seed]], feeds(seed=seed)) for seed in range(4))


def test_ort_value_vectors():
    session = recorded(strict=True)
    state = onnxruntime.capi._pybind_state
    x = feeds()["x"]
    inputs, outputs = state.OrtValueVector(), state.OrtValueVector()
    inputs.push_back(onnxruntime.OrtValue.ortvalue_from_numpy(x)._ortvalue)
    cpu = state.OrtDevice(state.OrtDevice.cpu(), state.OrtDevice.default_memory(), 0)
    session.run_with_ortvaluevector(onnxruntime.RunOptions(), ["x"], inputs, ["y", "peak"], outputs, [cpu, cpu])
    assert are_right([value.numpy() for value in outputs], feeds())
    assert session._hook.stats().hits > 0


def test_run_async():
    session = recorded(strict=True)
    answers = queue.Queue()
    for batch in (4, 16):
        session.run_async(None, feeds(batch), lambda *answer: answers.put(answer), batch)
    outputs, batch, complaint = answers.get(timeout=60)
    assert are_right(outputs, feeds())
    assert (batch, complaint) == (4, "")
    assert "strict slot" in answers.get(timeout=60)[2]


def test_sequences_and_strings():
    model = model_of(OTHER_TYPES)
    session, plain = InferenceSession(model), onnxruntime.InferenceSession(model)
    given = [{"x": feeds(1, rows, rows)["x"][0]} for rows in (40, 40, 7, 60)]
    for ours, one in zip([session.run(None, one) for one in given], given, strict=True):
        assert all(map(np.array_equal, ours, plain.run(None, one)))


def test_a_loop_with_fewer_trips_stays_in_the_slot():
    model = model_of(LOOP)
    session, plain = InferenceSession(model, strict=True), onnxruntime.InferenceSession(model)
    for trips in (20, 20, 19, 5, 1, 0, 30):
        given = {"x": feeds(1, 512)["x"][0], "trips": np.array(trips)}
        assert np.array_equal(session.run(None, given)[0], plain.run(None, given)[0])


def test_set_providers_keeps_the_slot():
    session = recorded(strict=True)
    session.set_providers(onnxruntime.get_available_providers())
    assert are_right(session.run(None, feeds()), feeds())
    with pytest.raises(slotwise.DoesNotFitError):
        session.run(None, feeds(16))


def test_what_cannot_be_served_is_refused_by_name():
    for providers in (["CUDAExecutionProvider"], ["CPUExecutionProvider", ("XnnpackExecutionProvider", {})]):
        with pytest.raises(slotwise.UnsupportedError, match=r"(CUDA|Xnnpack)ExecutionProvider cannot"):
            InferenceSession(MODEL, providers=providers)
    with pytest.raises(slotwise.UnsupportedError, match="ORT_PARALLEL"):
        InferenceSession(MODEL, options(execution_mode=onnxruntime.ExecutionMode.ORT_PARALLEL))
    with pytest.raises(Exception, match="INVALID_PROTOBUF"):
        InferenceSession(b"not a model")
    with pytest.raises(slotwise.FileError, match=r"absent\.onnx"):
        InferenceSession("absent.onnx")
    session = InferenceSession(MODEL, providers=["CPUExecutionProvider"])
    with pytest.raises(slotwise.UnsupportedError, match="CUDAExecutionProvider"):
        session.set_providers(["CUDAExecutionProvider"])
    assert are_right(session.run(None, feeds()), feeds())


def test_a_wheel_that_is_too_old_is_refused(monkeypatch):
    slotwise._ort_hook.api_base.cache_clear()
    monkeypatch.setattr(onnxruntime, "__version__", "1.22.1")
    with pytest.raises(slotwise.UnsupportedError, match=r"1\.22\.1, and Slotwise needs 1\.23"):
        InferenceSession(MODEL)


def test_a_saved_recording_gives_the_slot_before_any_run(cli, write, tmp_path):
    session = recorded()
    session.record(feeds(1, 400))
    path = tmp_path / "attention.recording"
    session.save_recording(path)
    assert f"runtime onnxruntime {onnxruntime.__version__}" in path.read_text()
    assert cli.json("size", path)["graphs"][0]["heap_bytes"] == session.slot_bytes
    cli("verify", path)
    later = InferenceSession(write(MODEL, "model.onnx"), recording=path, strict=True)
    assert later.slot_bytes == session.slot_bytes
    assert later._hook.stats().held_bytes > 0.99 * later.slot_bytes
    assert all(are_right(later.run(None, one), one) for one in (feeds(), feeds(1, 400), feeds(1, 300)))


@pytest.mark.parametrize(
    ("model", "fields", "cause"),
    [
        (model_of(ATTENTION.replace("Tanh", "Relu")), {}, "model"),
        (MODEL, {"intra_op_num_threads": os.cpu_count() + 1}, "thread count"),
        (MODEL, {"graph_optimization_level": onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL}, "settings"),
    ],
    ids=["model", "threads", "settings"],
)
def test_a_stale_recording_is_refused(tmp_path, model, fields, cause):
    recorded().save_recording(tmp_path / "old")
    session = InferenceSession(model, options(**fields))
    with pytest.raises(slotwise.InvalidInputError, match=f"old: the recording is stale: it was made with the {cause}"):
        session.load_recording(tmp_path / "old")
    assert session.slot_bytes == 0


@pytest.fixture
def process(write, build):
    """Runs a program that starts with `model`, `feeds` and the imports, and must end quietly."""
    head = f"""
        import os, threading, numpy as np, onnxruntime
        from slotwise.onnxruntime import InferenceSession
        model = {str(write(MODEL, "model.onnx"))!r}
        def feeds(batch, length=128):
            return {{"x": np.ones((batch, length, 64), np.float32)}}
        def resident(key):
            return 1024 * int(open("/proc/self/status").read().split(key)[1].split()[1])
    """

    def run(program):
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(head) + textwrap.dedent(program)],
            env=os.environ | {"PYTHONPATH": os.pathsep.join([str(build / "python"), *sys.path])},
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert (done.returncode, done.stderr) == (0, "")

    return run


def test_resident_memory_follows_the_slot_and_what_is_kept(process):
    process("""
        session = InferenceSession(model)
        large, small = feeds(64, 256), feeds(1, 4)
        InferenceSession(model).run(None, feeds(1, 256))  # loads the kernels' code
        open("/proc/self/clear_refs", "w").write("5")
        before = resident("VmRSS")
        for _ in range(3):
            session.run(None, large)
        assert 0.9 < (resident("VmHWM") - before) / session.slot_bytes < 1.1
        kept = [session.run(None, small) for _ in range(500)]
        assert resident("VmRSS") - before < session.slot_bytes + 500 * 12000
        del session, kept
        assert resident("VmRSS") - before < 4 << 20
    """)


def test_a_programs_own_shared_arena_stays_in_force(process):
    process("""
        memory = onnxruntime.OrtMemoryInfo(
            "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT)
        onnxruntime.create_and_register_allocator(memory, onnxruntime.OrtArenaCfg({"max_mem": 4 << 20}))
        ours = InferenceSession(model)
        ours.run(None, feeds(64))
        assert ours.slot_bytes > 8 << 20

        def is_capped(options):
            options.log_severity_level = 4
            session = onnxruntime.InferenceSession(model, options)
            session.run(None, feeds(1))
            try:
                session.run(None, feeds(64))
            except Exception as error:
                return "Available memory" in str(error)
            return False

        shared = onnxruntime.SessionOptions()
        shared.add_session_config_entry("session.use_env_allocators", "1")
        InferenceSession(model, shared).run(None, feeds(64))
        assert is_capped(shared) and not is_capped(onnxruntime.SessionOptions())
    """)


def test_a_child_of_fork_runs_while_a_thread_of_the_parent_does(process):
    process("""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = InferenceSession(model, options, strict=True)
        kept = session.record(feeds(8))
        opened, done = threading.Event(), threading.Event()
        def hold_the_slot():
            session._hook.step(lambda: (opened.set(), done.wait()), b"run", [], False)
        thread = threading.Thread(target=hold_the_slot)
        thread.start()
        opened.wait()
        if (child := os.fork()) == 0:
            os._exit(not np.array_equal(session.run(None, feeds(8))[0], kept[0]))
        done.set()
        assert os.waitpid(child, 0)[1] == 0
    """)


def test_the_interpreter_ends_with_sessions_and_outputs_alive(process):
    process("""
        session, gone = InferenceSession(model), InferenceSession(model)
        cycle = [session.run(None, feeds(4)) for _ in range(3)]
        cycle += [cycle, session, gone.run(None, feeds(4)), gone.run(None, feeds(0))]
        del gone
        session.run_async(None, feeds(4), lambda *answer: cycle.append(answer), None)
    """)
