/* One fuzz target for each reader. Each aborts if a promise is broken, and answers whether it accepted the input. */
#ifndef SW_TESTS_FUZZ_TARGETS_H
#define SW_TESTS_FUZZ_TARGETS_H

#include "slotwise/api.h"

typedef bool fuzz_target(const uint8_t *data, size_t bytes);

fuzz_target fuzz_json_graph;
fuzz_target fuzz_deps_json;
fuzz_target fuzz_csv;
fuzz_target fuzz_recording;
fuzz_target fuzz_onnx;
fuzz_target fuzz_onnx_run;
fuzz_target fuzz_recipe;
fuzz_target fuzz_tflite;
fuzz_target fuzz_swg;
fuzz_target fuzz_code;
fuzz_target fuzz_packet;

/* How many bytes at the end of an input of fuzz_onnx_run choose its tensors' values. */
enum { FUZZ_CHOICE_BYTES = 32 };

/* Aborts, showing the condition and the latest error. */
#define FUZZ_REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition))
_Noreturn void fuzz_fail(const char *condition);

#endif
