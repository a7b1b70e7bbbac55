def task(name, *args, **more):
    return {"name": name, "kernel": "k", "args": list(args), **more}


def chains(count, steps, size=1024):
    """Independent chains, one after another. Each needs two buffers at a time."""
    names = [
        (f"{chain}_{step}", f"{chain}_{step - 1}" if step else None) for chain in range(count) for step in range(steps)
    ]
    return {
        "slotwise": 1,
        "name": f"chains{count}",
        "buffers": [{"name": f"b{name}", "bytes": size} for name, _ in names],
        "tasks": [
            {"name": f"t{name}", "kernel": "k", "args": [{"out": f"b{name}"}, *([{"in": f"b{read}"}] if read else [])]}
            for name, read in names
        ],
    }
