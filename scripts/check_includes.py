"""Fails if an include points the wrong way, or closes a circle. docs/internals/architecture.md explains the layers."""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

CORE = ["base", "abi", "graph", "sizing", "streams", "runtime"]
DEVICES = ["sim", "devices/shared", "devices/cuda", "devices/opencl", "devices/witness"]
CLIENTS = ["text", "devices/chooser", "onnx", "replay", "formats", "workload", "admission", "cli", "examples", "bench"]

# The layer that each public header belongs to.
PUBLIC_HEADERS = {
    "base": ["api", "allocator", "geometry", "limits", "status", "version"],
    "abi": ["argument", "contract", "invocation", "regions"],
    "graph": ["bindings", "builder", "graph"],
    "sizing": ["deployment", "layout", "pack", "plan"],
    "streams": ["backend", "device", "kernel"],
    "runtime": ["slot"],
    "sim": ["sim"],
    "devices/cuda": ["cuda"],
    "devices/opencl": ["opencl"],
    "devices/witness": ["witness"],
    "devices/chooser": ["chooser"],
    "onnx": ["onnx", "onnx_run"],
    "replay": ["onnxruntime", "recording", "replay"],
    "formats": ["formats", "tflite"],
    "workload": ["advice", "diff", "fit", "golden", "report", "session", "workload"],
    "admission": ["admission", "code", "profile"],
    "cli": ["slotwise"],
}
OWNERS = {name: layer for layer, names in PUBLIC_HEADERS.items() for name in names}
EXCEPTIONS = {
    # These benchmarks' peer is the driver itself, whose declarations are not public.
    ("bench/cuda_buckets.c", "tests/devices/cuda/loader_api.h"),
    ("bench/opencl_buckets.c", "tests/devices/opencl/loader_api.h"),
    # It launches the kernel that this header is.
    ("devices/opencl/witness.c", "devices/witness/pattern.h"),
}
INCLUDE = re.compile(r'^\s*#\s*include\s+(?:"([^"]+)"|<(slotwise/[^>]+)>)', re.MULTILINE)


def may_include(layer: str, header: str) -> bool:
    folder = "/".join(header.split("/")[: 2 if header.startswith("devices/") else 1])
    public = folder == "slotwise"
    target = OWNERS.get(Path(header).stem) if public else folder
    if ".." in header or target is None:
        return False
    if target == layer:
        return True
    if layer in CORE:
        return target in CORE[: CORE.index(layer)]
    if layer in DEVICES:
        return target in CORE or target == "devices/shared"
    return public or target in ("base", "text")


def faults(root: Path) -> Iterator[str]:
    for folder in ["include/slotwise", *CORE, *DEVICES, *CLIENTS]:
        for path in sorted((root / folder).rglob("*.[ch]")):
            public = folder.startswith("include")
            layer = OWNERS.get(path.stem) if public else folder
            if layer is None:
                yield f"{path.relative_to(root)}: add it to PUBLIC_HEADERS in {Path(__file__).name}"
                continue
            for match in INCLUDE.finditer(path.read_text()):
                header = match[1] or match[2]
                if (path.relative_to(root).as_posix(), header) in EXCEPTIONS:
                    continue
                if not may_include(layer, header) or (public and not header.startswith("slotwise/")):
                    yield f"{path.relative_to(root)}: {layer} may not include {header}"


def circles(root: Path) -> Iterator[str]:
    """A source and its header count as one module."""
    modules: TopologicalSorter[str] = TopologicalSorter()
    for folder in [*CORE, *DEVICES, *CLIENTS]:
        for path in sorted((root / folder).rglob("*.[ch]")):
            module = path.relative_to(root).with_suffix("").as_posix()
            used = {match[1].removesuffix(".h") for match in INCLUDE.finditer(path.read_text()) if match[1]}
            modules.add(module, *sorted(used - {module}))
    try:
        modules.prepare()
    except CycleError as error:
        yield f"includes go in a circle: {' -> '.join(reversed(error.args[1]))}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    found = [*faults(root), *circles(root)]
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
