/* Plain C functions through libffi, and kernels that fail. */
#include <string.h>

#include "base/error.h"
#include "slotwise/sim.h"
#include "slotwise/slot.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"
#include "tests/support/plans.h"

static sw_device *open_sim(void) {
    sw_device *device = NULL;
    CHECK_OK(sw_sim_create(NULL, &device, &test_error));
    return device;
}

typedef struct mixed {
    float scale;
    int32_t shift;
    double bias;
} mixed;

typedef struct large {
    int16_t steps[4];
    struct {
        uint8_t flag;
        int64_t count;
    } inner;
} large;

/* More integers than there are registers for them. */
static void gather(double *out, int32_t a, float b, mixed c, int64_t d, double e, large f, uint64_t g, char *scratch,
                   int32_t h, double i) {
    memset(scratch, 1, 100);
    double values[] = {
        a, b, c.scale, c.shift, c.bias, (double)d, e, f.steps[3], f.inner.flag, (double)f.inner.count, (double)g, h, i};
    memcpy(out, values, sizeof values);
}

TEST(mixed_arguments_arrive_intact) {
    sw_device *device = open_sim();
    CHECK_OK(sw_sim_add_kernel(
        device, "gather", (sw_sim_function *)gather,
        "void(ptr, i32, f32, {f32, i32, f64}, i64, f64, {i16[4], {u8, i64}}, u64, ptr, i32, f64)", &test_error));
    sw_plan *plan = test_plan(
        "scalar h i32; scalar i f64; y:output 112;"
        "t kernel gather out y[8+] i32 -1 f32 2.5 blob 00004040040000000000000000001440 i64 -6000000000 f64 7.25"
        "  blob 000000000000f8ff09000000000000000a00000000000000 u64 9007199254740992 scratch 100 scalar h scalar i");
    double y[14] = {0};
    sw_scalar_value scalars[] = {{"i", {.f64 = 13.5}}, {"h", {.i32 = -12}}};
    sw_launch_args args = {sizeof args, 1, &(sw_tensor){"y", y, sizeof y}, scalars, 2};
    CHECK_OK(sw_program_run(device, plan, &args, &test_error));
    const double expected[] = {0, -1, 2.5, 3, 4, 5, -6e9, 7.25, -8, 9, 10, 0x1p53, -12, 13.5};
    for (size_t i = 0; i < SW_COUNT_OF(y); i++) {
        CHECK(y[i] == expected[i]);
    }
    sw_plan_release(plan);
    sw_device_release(device);
}

static int count_unless(int32_t *count, int32_t result) {
    *count += result == 0;
    return result;
}

TEST(a_failed_kernel_ends_the_run_and_is_named) {
    sw_device *device = open_sim();
    CHECK_OK(sw_sim_add_kernel(device, "count", (sw_sim_function *)count_unless, "int(ptr, i32)", &test_error));
    sw_plan *plan = test_plan("graph g; scalar result i32; n:state 4; before kernel count inout n i32 0;"
                              "risky kernel count inout n scalar result; after kernel count inout n i32 0");
    int32_t count = 0;
    sw_scalar_value result = {.value.i32 = -7};
    sw_launch_args args = {sizeof args, 1, &(sw_tensor){NULL, &count, sizeof count}, &result, 1};
    CHECK_REFUSED(sw_program_run(device, plan, &args, &test_error), SW_DEVICE_ERROR,
                  "graph \"g\": task \"risky\" failed in kernel \"count\": it returned -7");
    CHECK_EQ(count, 1);
    result.value.i32 = 0;
    CHECK_OK(sw_program_run(device, plan, &args, &test_error));
    CHECK_EQ(count, 4);
    sw_plan_release(plan);
    sw_device_release(device);
}

static sw_status note_call(void *context, const sw_kernel_call *call, sw_error *error) {
    (void)error;
    *(uint32_t *)context += strcmp(call->kernel, "anything") == 0 ? call->arg_count * call->geometry->grid[1] : 0;
    return SW_OK;
}

TEST(the_fallback_serves_any_name_with_any_arguments) {
    sw_device *device = open_sim();
    uint32_t noted = 0;
    sw_kernel fallback = {sizeof fallback, SW_KERNEL_ANY_ARGUMENTS, .callback = note_call, .context = &noted};
    sw_plan *plan = test_plan("t kernel anything i32 1 f32 2 grid 1x21x1");
    CHECK_REFUSED(sw_program_run(device, plan, NULL, &test_error), SW_NOT_FOUND, "anything");
    CHECK_OK(sw_device_add_kernel(device, &fallback, &test_error));
    CHECK_REFUSED(sw_device_add_kernel(device, &fallback, &test_error), SW_INVALID_ARGUMENT, "already");
    CHECK_OK(sw_program_run(device, plan, NULL, &test_error));
    CHECK_EQ(noted, 42);
    CHECK(sw_device_kernel(device, 0) == NULL);
    sw_plan_release(plan);
    sw_device_release(device);
}

TEST(a_bad_signature_is_refused_at_its_column) {
    static const char *const cases[][2] = {{"", "column 1 "},
                                           {"float()", "column 1 "},
                                           {"void(ptr", "column 9 "},
                                           {"void(ptr,)", "a type"},
                                           {"void(i128)", "a type"},
                                           {"void({})", "a type"},
                                           {"void(i32[2])", "a comma"},
                                           {"void({i32[0]})", "a length"},
                                           {"void({i32[-1]})", "a length"},
                                           {"void({{u8[60000]}[60000]})", "at most"},
                                           {"void({{{{{{{{{{{{{{{{{i32}}}}}}}}}}}}}}}}})", "nest"},
                                           {"void() x", "the end"}};
    sw_device *device = open_sim();
    for (size_t i = 0; i < SW_COUNT_OF(cases); i++) {
        CHECK_REFUSED(sw_sim_add_kernel(device, "k", (sw_sim_function *)gather, cases[i][0], &test_error),
                      SW_INVALID_ARGUMENT, cases[i][1]);
    }
    CHECK_OK(sw_sim_add_kernel(device, "k", (sw_sim_function *)gather, " void ( { u8 , f64 [2] } ) ", &test_error));
    CHECK_EQ(sw_device_kernel(device, 0)->params[0].bytes, 24);
    CHECK_REFUSED(sw_sim_add_kernel(device, "k", (sw_sim_function *)gather, "void()", &test_error), SW_INVALID_ARGUMENT,
                  "already");
    sw_device_release(device);
}

static sw_status run_with(const sw_allocator *allocator, void *plan) {
    sw_device *device = NULL;
    int32_t count = 0;
    sw_launch_args args = {sizeof args, 1, &(sw_tensor){"n", &count, sizeof count}, &(sw_scalar_value){0}, 1};
    SW_TRY(sw_sim_create(&(sw_sim_options){sizeof(sw_sim_options), .allocator = allocator}, &device, &test_error));
    sw_status status =
        sw_sim_add_kernel(device, "count", (sw_sim_function *)count_unless, "int(ptr, i32)", &test_error);
    status = status == SW_OK ? sw_program_run(device, plan, &args, &test_error) : status;
    sw_device_release(device);
    CHECK_EQ(count, status == SW_OK);
    return status;
}

TEST(a_run_survives_every_allocation_failure) {
    sw_plan *plan = test_plan("scalar r i32; n:state 4; t kernel count inout n scalar r");
    test_every_allocation_failure(run_with, plan);
    sw_plan_release(plan);
}
