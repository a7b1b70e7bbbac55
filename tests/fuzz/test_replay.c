/* Replays the seeds, and every input that once showed a fault, whole and cut short. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "tests/fuzz/targets.h"
#include "tests/support/check.h"

enum { CUTS = 8 };

/* From a block of exactly its size, so that AddressSanitizer sees a read past the end. */
static bool run_copy(fuzz_target *target, const uint8_t *data, size_t bytes) {
    uint8_t *copy = malloc(bytes > 0 ? bytes : 1);
    CHECK(copy != NULL);
    bool accepted = target(memcpy(copy, data, bytes), bytes);
    free(copy);
    return accepted;
}

static void replay(fuzz_target *target, const char *pattern) {
    glob_t found;
    size_t accepted = 0;
    size_t refused = 0;
    CHECK_EQ(glob(pattern, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        sw_file file;
        CHECK_OK(sw_file_open(found.gl_pathv[i], NULL, &file, &test_error));
        for (size_t cut = 0; cut <= CUTS; cut++) {
            *(run_copy(target, file.data, file.bytes * cut / CUTS) ? &accepted : &refused) += 1;
        }
        sw_file_close(&file);
    }
    globfree(&found);
    CHECK(accepted > 0 && refused > 0);
}

#define REPLAY(reader)                                                                                                 \
    TEST(reader##_corpus) {                                                                                            \
        replay(fuzz_##reader, SOURCE_DIR "/tests/fuzz/corpus/" #reader "/*");                                          \
    }

REPLAY(json_graph)
REPLAY(deps_json)
REPLAY(csv)
REPLAY(recording)
REPLAY(onnx)
REPLAY(onnx_run)
REPLAY(tflite)
REPLAY(swg)
REPLAY(code)
REPLAY(packet)
REPLAY(recipe)
