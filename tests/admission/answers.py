"""Tasks to admit, and the parts of an answer."""

AXES = {
    "memory",
    "largest_allocation",
    "host_memory",
    "threads",
    "arch",
    "runtime",
    "code",
    "shared_memory",
    "parameters",
    "geometry",
}
X, N = {"inout": "x"}, {"i32": 4}


def task(kernel="add_one", args=(X, N), shared=0, block=(32, 1, 1), grid=(1, 1, 1)):
    launch = {"grid": grid, "block": block, "shared_bytes": shared}
    return {"name": f"run_{kernel}", "kernel": kernel, "args": args, "launch": launch}


def unmet(answer):
    return {finding["axis"]: (finding["required"], finding["offered"]) for finding in answer["unmet"]}


def met(answer):
    return {finding["axis"]: finding["required"] for finding in answer["met"]}


def cannot_run(answer):
    return {obstacle["kernel"]: obstacle["cause"] for obstacle in answer["cannot_run"]}


def unproven(answer):
    return {finding["axis"]: finding["detail"] for finding in answer["unproven"]}
