"""Kernels of random signatures get from the simulator what they get from a compiled call."""

import itertools
import random
import subprocess

import pytest

C_TYPES = {
    **{f"i{bits}": f"int{bits}_t" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}_t" for bits in (8, 16, 32, 64)},
    "f32": "float",
    "f64": "double",
    "ptr": "void *",
}
LITERALS = {"i32": "I32", "i64": "I64", "f32": "F32", "f64": "F64"}
SIGNATURES_OF_A_SEED = 150

HARNESS = r"""
#include <slotwise/sim.h>
#include <slotwise/slotwise.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct { size_t count; unsigned char bytes[8192]; } record;
static record seen, direct;
static sw_device *device;
static sw_error error;
static int agreed;

#define MUST(call) if ((call) != SW_OK) puts(error.message), exit(2)
#define NOTE(value) (memcpy(seen.bytes + seen.count, &(value), sizeof(value)), seen.count += sizeof(value))

/* No byte makes a float a NaN, or is 0. */
static void fill(void *value, size_t bytes) {
    while (bytes > 0) ((unsigned char *)value)[--bytes] = 1 + rand() % 126;
}

/* Follows the compiled call. */
static void compare(const char *name, sw_sim_function *kernel, const char *signature, sw_arg *args, uint32_t count) {
    sw_builder *builder;
    sw_graph *graph;
    sw_plan *plan;
    direct = seen;
    seen.count = 0;
    MUST(sw_sim_add_kernel(device, name, kernel, signature, &error));
    MUST(sw_builder_create(NULL, &builder, &error));
    MUST(sw_builder_add_task(builder, SW_TOP_LEVEL, &(sw_task){sizeof(sw_task), count, "t", name, NULL, args}, &error));
    MUST(sw_builder_finish(builder, &graph, &error));
    MUST(sw_plan_create(graph, NULL, &plan, &error));
    MUST(sw_program_run(device, plan, NULL, &error));
    if (seen.count == direct.count && memcmp(seen.bytes, direct.bytes, seen.count) == 0) agreed++;
    else printf("differs: %s\n", signature);
    seen.count = 0;
}
"""


# A type is a name, or a struct: a list of (type, length) members.
def signature_of(kind):
    if isinstance(kind, str):
        return kind
    return "{" + ", ".join(f"{signature_of(member)}[{length}]" for member, length in kind) + "}"


def c_type(kind):
    if isinstance(kind, str):
        return C_TYPES[kind]
    return "struct {" + "".join(f"{c_type(member)} m{i}[{length}];" for i, (member, length) in enumerate(kind)) + "}"


def leaves(kind, path):
    if isinstance(kind, str):
        return [path]
    return [
        leaf
        for i, (member, length) in enumerate(kind)
        for j in range(length)
        for leaf in leaves(member, f"{path}.m{i}[{j}]")
    ]


def random_struct(rng, depth=0):
    names = [*C_TYPES, "f32", "f32", "f32", "f64", "i32"]
    return [
        (random_struct(rng, depth + 1) if depth < 2 and rng.random() < 0.2 else rng.choice(names), length)
        for length in rng.choices([1, 2, 3], [10, 2, 1], k=rng.randint(1, 3))
    ]


def random_signature(rng):
    literals = rng.choice([list(LITERALS), ["i32", "i64", "i64", "f32"], ["f32", "f64", "f64", "i32"]])
    return [random_struct(rng) if rng.random() < 0.4 else rng.choice(literals) for _ in range(rng.randint(1, 20))]


def case_source(name, kinds):
    types = "".join(f"typedef {c_type(kind)} {name}_t{i};" for i, kind in enumerate(kinds))
    names = [f"a{i}" for i in range(len(kinds))]
    declared = [f"{name}_t{i} {each}" for i, each in enumerate(names)]
    notes = "".join(f"NOTE({leaf});" for kind, each in zip(kinds, names, strict=True) for leaf in leaves(kind, each))
    args = ", ".join(
        f"{{SW_ARG_{LITERALS[kind]}, .value.{kind} = {each}}}"
        if isinstance(kind, str)
        else f"{{SW_ARG_BLOB, .bytes = sizeof {each}, .value.blob = &{each}}}"
        for kind, each in zip(kinds, names, strict=True)
    )
    signature = "void(" + ", ".join(map(signature_of, kinds)) + ")"
    return f"""{types}
        static void {name}({", ".join(declared)}) {{ {notes} }}
        static void try_{name}(void) {{
            {"; ".join(declared)}; {"".join(f"fill(&{each}, sizeof {each});" for each in names)}
            {name}({", ".join(names)});
            compare("{name}", (sw_sim_function *){name}, "{signature}", (sw_arg[]){{{args}}}, {len(kinds)});
        }}"""


@pytest.fixture
def check(root, build, tmp_path):
    def compile_and_run(signatures):
        cases = "".join(case_source(f"k{i}", kinds) for i, kinds in enumerate(signatures))
        calls = "".join(f"try_k{i}();" for i in range(len(signatures)))
        main = f'int main(void) {{ MUST(sw_sim_create(NULL, &device, &error)); {calls} printf("%d", agreed); }}'
        (tmp_path / "calls.c").write_text(HARNESS + cases + main)
        libraries = [f"-L{build}/lib", f"-Wl,-rpath,{build}/lib", "-lslotwise_sim", "-lslotwise"]
        subprocess.run(["cc", f"-I{root}/include", "calls.c", "-o", "calls", *libraries], cwd=tmp_path, check=True)
        done = subprocess.run([tmp_path / "calls"], capture_output=True, text=True, check=False)
        assert done.stdout == str(len(signatures))

    return compile_and_run


def test_a_struct_of_two_words_may_start_in_any_register(check):
    structs = [
        [("i64", 1), ("f32", 2)],
        [("i32", 2), ("f32", 1)],
        [("f64", 1), ("i32", 1)],
        [("f32", 1), ([("f32", 1), ("i16", 1)], 1)],
        [("u8", 11)],
        [("f32", 3)],
    ]
    counts = itertools.product(structs, range(7), (0, 1, 6, 7, 8))
    check([["i64"] * integers + ["f32"] * floats + [kind, "f32", "i32"] for kind, integers, floats in counts])


@pytest.mark.parametrize("seed", range(4))
def test_random_signatures(check, seed):
    rng = random.Random(seed)
    check([random_signature(rng) for _ in range(SIGNATURES_OF_A_SEED)])
