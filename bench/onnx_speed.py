"""Times the whole `slotwise size` command beside the onnx package's weightless load and shape inference.

The package is timed inside a fresh interpreter, after its import. Its first call also registers its schemas, so the
fastest of later calls is shown too. Each figure is the best of several runs, in CPU time.
"""

import sys
import tempfile
import time
from pathlib import Path

from common import find_corpus, make_parser, output_of, print_header, print_row, read_tsv, run_measured

RUNS = 5
HEAVY_MODELS = [(120, 1024), (1920, 256)]  # layers and width
MOST_MEBIBYTES = 64


def time_package(path: str, bindings: list[str]) -> None:
    import onnx

    values = {name: int(value) for name, value in (binding.split("=") for binding in bindings)}
    for _ in range(RUNS):
        start = time.thread_time()
        model = onnx.load(path, load_external_data=False)
        for declared in model.graph.input:
            for dim in declared.type.tensor_type.shape.dim:
                if dim.dim_param in values:
                    dim.dim_value = values[dim.dim_param]
        onnx.shape_inference.infer_shapes(model, data_prop=True)
        print(time.thread_time() - start)


def write_heavy_model(path: str, layers: int, width: int) -> None:
    import numpy as np

    import onnx
    from onnx import TensorProto, helper, numpy_helper

    weights = [numpy_helper.from_array(np.ones((width, width), np.float32), f"w{i}") for i in range(layers)]
    nodes = [helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"x{i + 1}"]) for i in range(layers)]
    first, last = (helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, [1, width]) for i in (0, layers))
    onnx.save(helper.make_model(helper.make_graph(nodes, "heavy", [first], [last], weights)), path)


def in_child(*arguments: str | Path) -> str:
    """Keeps the onnx package out of this process, whose memory a measured child would inherit."""
    return output_of(sys.executable, __file__, "--child", *arguments)


def compare_times(slotwise: Path) -> bool:
    folder = find_corpus() / "onnx"
    first_cases = {case["model"]: case for case in reversed(read_tsv(folder / "cases.tsv"))}
    print_header("model", "nodes", "slotwise size, ms", "onnx first call, ms", "onnx later calls, ms")
    faster = True
    for name, case in sorted(first_cases.items()):
        bindings = case["dims"].split()
        ours, firsts, laters = [], [], []
        for _ in range(RUNS):
            ours.append(run_measured(slotwise, "size", folder / name, *(f"--dim={one}" for one in bindings)).cpu)
            first, *later = map(float, in_child("time", folder / name, *bindings).split())
            firsts.append(first)
            laters.extend(later)
        print_row(name, int(case["nodes"]), *(f"{min(times) * 1000:.1f}" for times in (ours, firsts, laters)))
        faster &= min(ours) < min(firsts)
    return faster


def measure_memory(slotwise: Path, layers: int, width: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "heavy.onnx"
        in_child("write", path, str(layers), str(width))
        cost = run_measured(slotwise, "size", path)
        print(f"\n{path.stat().st_size / 1e6:.0f} MB in {layers} embedded weights: {cost.mebibytes:.1f} MiB resident")
    return cost.mebibytes < MOST_MEBIBYTES


def main() -> int:
    if sys.argv[1:3] == ["--child", "time"]:
        time_package(sys.argv[3], sys.argv[4:])
    elif sys.argv[1:3] == ["--child", "write"]:
        write_heavy_model(sys.argv[3], *map(int, sys.argv[4:]))
    else:
        slotwise = make_parser(__doc__).parse_args().slotwise
        return 0 if all([compare_times(slotwise), *(measure_memory(slotwise, *heavy) for heavy in HEAVY_MODELS)]) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
