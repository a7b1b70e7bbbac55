"""ExecuTorch's arena when Slotwise alone plans it, beside its default planner's, on real architectures.

    PYTHONPATH=build/python python bench/executorch_arena.py [--xnnpack] [MODEL...]

Needs `pip install executorch torchvision transformers`. Weights are random, so nothing is downloaded. Both planners
get the same tensors in the same export. Each program then runs in ExecuTorch's runtime, and the outputs must be equal.
"""

import copy
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from common import make_parser, print_header, print_row

try:
    import torch
    import torchvision
    import transformers
    from executorch import exir
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.exir.memory_planning import MemoryPlanningAlgorithmSuite, greedy
    from executorch.exir.passes import MemoryPlanningPass
    from executorch.runtime import Runtime
except ImportError as missing:
    print(f"skipped: {missing}")
    sys.exit(0)

import slotwise
import slotwise.executorch

REPEATS = 3
Example = tuple[Any, Any]


def vision(name: str, family: Any = torchvision.models, **options: Any) -> Example:
    model = getattr(family, name)(**options)
    for parameter in model.parameters():
        if not parameter.any():  # a head of zeros would make any two runs agree
            torch.nn.init.normal_(parameter, std=0.02)
    return model, torch.randn(1, 3, 224, 224)


def language(kind: str, **options: Any) -> Example:
    config = transformers.AutoConfig.for_model(kind, use_cache=False, **options)
    return transformers.AutoModel.from_config(config), torch.randint(0, 1000, (1, 128))


SMOL = {"hidden_size": 576, "intermediate_size": 1536, "num_attention_heads": 9, "num_key_value_heads": 3}
MODELS: dict[str, Callable[[], Example]] = {
    "mobilenet_v2": lambda: vision("mobilenet_v2"),
    "mobilenet_v3_large": lambda: vision("mobilenet_v3_large"),
    "efficientnet_b0": lambda: vision("efficientnet_b0"),
    "resnet50": lambda: vision("resnet50"),
    "densenet121": lambda: vision("densenet121"),
    "lraspp": lambda: vision("lraspp_mobilenet_v3_large", torchvision.models.segmentation, weights_backbone=None),
    "vit_b_16": lambda: vision("vit_b_16"),
    "bert_base": lambda: language("bert"),
    "gpt2": lambda: language("gpt2"),
    "llama_135m": lambda: language("llama", num_hidden_layers=30, vocab_size=49152, **SMOL),
}


@dataclass
class Outcome:
    arena: int = 0
    bound: int = 0
    tensors: int = 0
    seconds: float = 0
    outputs: Any = None


def plan_and_run(edge: Any, algorithm: Callable[..., Any], example: Any) -> Outcome:
    outcome = Outcome()

    def timed(alignment: int, specs: Any, *rest: Any) -> Any:
        times = []
        for _ in range(REPEATS):
            start = time.thread_time()
            result = algorithm(alignment, specs, *rest)
            times.append(time.thread_time() - start)
        outcome.seconds += min(times)
        outcome.tensors += len(specs)
        rows = [(spec.lifetime[0], spec.lifetime[1] + 1, spec.allocated_memory) for spec in specs]
        outcome.bound = slotwise.plan(rows, effort="fast").lower_bound + rest[-1]
        return result

    planner = MemoryPlanningPass(MemoryPlanningAlgorithmSuite([timed]))
    program = copy.deepcopy(edge).to_executorch(exir.ExecutorchBackendConfig(memory_planning_pass=planner))
    loaded = Runtime.get().load_program(program.buffer)
    outcome.arena = sum(program.executorch_program.execution_plan[0].non_const_buffer_sizes)
    method = loaded.load_method("forward")
    outcome.outputs = [output.clone() for output in method.execute([example])]
    return outcome


def compare(name: str, xnnpack: bool) -> bool:
    torch.manual_seed(0)
    model, example = MODELS[name]()
    exported = torch.export.export(model.eval(), (example,))
    edge = exir.to_edge_transform_and_lower(exported, partitioner=[XnnpackPartitioner()] if xnnpack else None)
    theirs, ours = (plan_and_run(edge, planner, example) for planner in (greedy, slotwise.executorch.algorithm))
    same = all(torch.equal(one, other) and one.any() for one, other in zip(ours.outputs, theirs.outputs, strict=True))
    saved = f"{100 * (1 - ours.arena / theirs.arena):.1f} %"
    times = (f"{1000 * outcome.seconds:.1f}" for outcome in (theirs, ours))
    print_row(name, ours.tensors, theirs.arena, ours.arena, saved, ours.bound, *times, "same" if same else "DIFFER")
    return same and ours.arena <= theirs.arena


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=", ".join(MODELS))
    parser.add_argument("--xnnpack", action="store_true", help="delegate what XNNPACK takes, as most CPU apps do")
    args = parser.parse_args()
    if unknown := set(args.models) - set(MODELS):
        parser.error(f"no such model: {', '.join(sorted(unknown))}")
    print_header(
        "model", "tensors", "greedy", "Slotwise", "saved", "lower bound", "greedy ms", "Slotwise ms", "outputs"
    )
    results = [compare(name, args.xnnpack) for name in args.models or MODELS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
