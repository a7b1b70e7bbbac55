/* The input is a constant's size in one byte, and then its recipe. Its weight files are those of the tests' folder.
 *
 * A fold's kernel trusts the shapes in its blob, as a task's does. So an input that names an operator is passed over:
 * this target covers the recipe's own structure, and fuzz_onnx_run the kernels. */
#include <string.h>

#include "slotwise/onnx_run.h"
#include "tests/fuzz/harness.h"

static bool names_an_operator(const uint8_t *data, size_t bytes) {
    sw_onnx_operator op;
    bool found = false;
    for (uint32_t i = 0; !found && sw_onnx_operator_info(i, &op); i++) {
        found = memmem(data, bytes, op.name, strlen(op.name) + 1) != NULL;
    }
    return found;
}

bool fuzz_recipe(const uint8_t *data, size_t bytes) {
    /* Nor may a name lead out of that folder. */
    if (bytes < 2 || names_an_operator(data, bytes) || memmem(data, bytes, "..", 2) != NULL) {
        return false;
    }
    uint64_t room[(UINT8_MAX + 1) / sizeof(uint64_t)];
    const sw_buffer constant = {sizeof constant, SW_BUFFER_WEIGHT,   "w",
                                data[0],         .recipe = data + 1, .recipe_bytes = bytes - 1};
    const sw_weight_files files = {sizeof files, .folder = SOURCE_DIR "/tests/fuzz/corpus/recipe",
                                   .allocator = fuzz_budget(1 << 24)};
    return fuzz_accepted(sw_onnx_read_constant(&constant, &files, room, &test_error));
}
