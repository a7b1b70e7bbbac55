#include <stdlib.h>

#include "slotwise/code.h"
#include "tests/admission/fixture.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"

/* Enough for four threads to be worth starting. */
enum { COPIES = 120, THREADS = 4 };

TEST(threads_do_not_change_the_listing) {
    fixture file = fixture_read(FIXTURE("zstd.fatbin"), COPIES);
    sw_code_options options = {.struct_size = sizeof options, .threads = THREADS};
    sw_code *alone, *together;
    CHECK_OK(sw_code_load_memory(file.data, file.bytes, NULL, &alone, &test_error));
    CHECK_OK(sw_code_load_memory(file.data, file.bytes, &options, &together, &test_error));
    CHECK_EQ(sw_code_get_info(together)->object_count, 3 * COPIES);
    for (uint32_t i = 0; i < 3 * COPIES; i++) {
        const sw_code_object *expected = sw_code_get_object(alone, i), *object = sw_code_get_object(together, i);
        CHECK_EQ(object->offset, expected->offset);
        CHECK_EQ(object->kernel_count, 6);
        for (uint32_t j = 0; j < object->kernel_count; j++) {
            CHECK_TEXT(object->kernels[j].name, expected->kernels[j].name);
            CHECK_EQ(object->kernels[j].param_bytes, expected->kernels[j].param_bytes);
        }
    }
    sw_code_release(alone);
    sw_code_release(together);
    free(file.data);
}

TEST(a_thread_that_runs_out_of_memory_stops_them_all) {
    fixture file = fixture_read(FIXTURE("zstd.fatbin"), COPIES);
    for (size_t call = 20; call < 400; call += 37) {
        test_allocator counter;
        test_allocator_init(&counter);
        counter.fail_at = call;
        sw_code_options options = {.struct_size = sizeof options, .threads = THREADS, .allocator = &counter.allocator};
        sw_code *code;
        CHECK_REFUSED(sw_code_load_memory(file.data, file.bytes, &options, &code, &test_error), SW_OUT_OF_MEMORY,
                      "memory");
        CHECK_EQ(counter.live, 0);
    }
    free(file.data);
}
