"""Plans a lifetime CSV with one of omnimalloc's allocators, for packing.py. Prints the allocator's own CPU seconds.

python bench/omnimalloc_plan.py greedy_by_size|supermalloc SECONDS IN OUT
"""

import csv
import os
import sys
import time

import omnimalloc
from omnimalloc.allocators.supermalloc import SupermallocAllocator


def main() -> None:
    name, seconds, source, target = sys.argv[1:]
    with open(source) as stream:
        allocations = [
            omnimalloc.Allocation(id=index, size=int(row["size"]), start=int(row["lower"]), end=int(row["upper"]))
            for index, row in enumerate(csv.DictReader(stream))
        ]
    # SuperMalloc needs six threads to aim its three heuristics at the bound too. They share one core.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    omnimalloc.set_max_threads(6)
    allocator = SupermallocAllocator(timeout=float(seconds), num_threads=6) if name == "supermalloc" else name
    start = time.process_time()
    placed = omnimalloc.allocate(allocations, allocator=allocator)
    print(time.process_time() - start)
    with open(target, "w") as stream:
        stream.write("id,lower,upper,size,offset\n")
        stream.writelines(f"{a.id},{a.start},{a.end},{a.size},{a.offset}\n" for a in placed)


if __name__ == "__main__":
    main()
