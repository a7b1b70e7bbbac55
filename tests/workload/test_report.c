#include "slotwise/advice.h"
#include "slotwise/report.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"

static const char ROWS[] = "id,lower,upper,size\na,10,30,100\nb,20,40,50\n";
static const sw_workload_input INPUTS[] = {{.path = SOURCE_DIR "/examples/model.onnx"},
                                           {.data = ROWS, .bytes = sizeof ROWS - 1}};
static const sw_sweep BATCHES = {"batch", (const uint64_t[]){1, 3}, 2};

static sw_status open_with(uint64_t alignment, const sw_allocator *allocator, sw_workload **out_workload) {
    const sw_plan_options planning = {.struct_size = sizeof planning, .alignment = alignment, .allocator = allocator};
    const sw_workload_request request = {
        sizeof request, 2, INPUTS, .sweeps = &BATCHES, .sweep_count = 1, .planning = &planning, .allocator = allocator};
    return sw_workload_open(&request, out_workload, &test_error);
}

static sw_advice *advice_with(uint64_t alignment) {
    sw_workload *workload;
    sw_advice *advice;
    CHECK_OK(open_with(alignment, NULL, &workload));
    CHECK_OK(sw_workload_advise(workload, &advice, &test_error));
    sw_workload_close(workload);
    return advice;
}

TEST(advice_outlives_its_workload_and_gives_the_real_total) {
    sw_advice *before = advice_with(1 << 20);
    sw_advice *after = advice_with(64);
    const sw_suggestion *best = &before->suggestions[0];
    CHECK(best->outcome == SW_OUTCOME_SMALLER && best->setting_count == 1);
    CHECK_TEXT(best->settings[0].field, "alignment");
    CHECK_TEXT(best->settings[0].value, "64");
    CHECK_EQ(best->total_bytes, after->deployment->total.bytes);
    CHECK_EQ(best->saved_bytes, before->deployment->total.bytes - best->total_bytes);
    CHECK_TEXT(before->suggestions[1].text, "without batch=3");
    sw_advice_destroy(before);
    sw_advice_destroy(after);
}

static bool take_while_room(void *room, const char *text, size_t bytes) {
    (void)text;
    bool fits = bytes <= *(size_t *)room;
    *(size_t *)room -= fits ? bytes : 0;
    return fits;
}

/* The workload is closed before the page is written. */
static sw_status write_report(const sw_allocator *allocator, void *room) {
    sw_workload *workload = NULL;
    sw_report *report = NULL;
    sw_status status = open_with(1 << 20, allocator, &workload);
    status = status == SW_OK ? sw_workload_report(workload, SW_NO_BUDGET, &report, &test_error) : status;
    sw_workload_close(workload);
    status = status == SW_OK ? sw_report_write(report, &(sw_text_sink){take_while_room, room}, &test_error) : status;
    sw_report_destroy(report);
    return status;
}

TEST(a_sink_that_fails_is_reported) {
    size_t room = SIZE_MAX;
    CHECK_OK(write_report(NULL, &room));
    room = SIZE_MAX - room - 1;
    CHECK_EQ(write_report(NULL, &room), SW_IO_ERROR);
}

TEST(every_allocation_may_fail) {
    size_t room = SIZE_MAX;
    test_every_allocation_failure(write_report, &room);
}

TEST(missing_arguments_are_refused) {
    sw_advice *advice;
    sw_report *report;
    CHECK_REFUSED(sw_workload_advise(NULL, &advice, &test_error), SW_INVALID_ARGUMENT, "a workload");
    CHECK_REFUSED(sw_workload_report(NULL, 0, &report, &test_error), SW_INVALID_ARGUMENT, "a workload");
    CHECK_REFUSED(sw_report_write(NULL, NULL, &test_error), SW_INVALID_ARGUMENT, "a report");
    CHECK_REFUSED(sw_report_save(NULL, "page.html", &test_error), SW_INVALID_ARGUMENT, "a report");
}
