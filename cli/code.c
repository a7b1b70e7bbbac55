#include "cli/code.h"

#include <sched.h>

#include "base/checked.h"
#include "cli/output/terminal.h"
#include "cli/syntax/values.h"

/* Each thread holds one unpacked image, so more would trade memory for little time. */
enum { MOST_DEFAULT_THREADS = 4 };

static const cli_option options[] = {
    {"search", CLI_FLAG, NULL, "also look for fatbins in data sections, where a library such as cuFFT keeps them"},
    {"threads", CLI_COUNT, "N", "unpack on this many threads (one for each processor, up to 4)"},
    {0}};

const cli_group cli_code_options = {"GPU binaries", options};

sw_code_options cli_read_code_options(const cli_call *call) {
    cpu_set_t allowed;
    uint64_t processors = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (uint64_t)CPU_COUNT(&allowed) : 1;
    uint64_t threads = cli_number(call, "threads", SW_MIN(processors, MOST_DEFAULT_THREADS));
    return (sw_code_options){.struct_size = sizeof(sw_code_options),
                             .flags = cli_given(call, "search") ? SW_CODE_SEARCH_DATA : 0,
                             .threads = (uint32_t)SW_MIN(threads, UINT32_MAX)};
}

static const char *coverage_of(uint32_t gap_count) {
    return gap_count == 0 ? "complete" : "partial";
}

void cli_write_coverage(sw_json_writer *json, uint32_t gap_count, const char *const *reasons, uint32_t reason_count) {
    sw_write_text(json, "coverage", coverage_of(gap_count));
    sw_write_u64(json, "skipped", gap_count);
    sw_write_array(json, "reasons");
    for (uint32_t i = 0; i < reason_count; i++) {
        sw_write_text(json, NULL, reasons[i]);
    }
    sw_write_end(json);
}

void cli_print_coverage(uint32_t gap_count, const char *const *reasons, uint32_t reason_count) {
    cli_line("coverage: %s", coverage_of(gap_count));
    for (uint32_t i = 0; i < reason_count; i++) {
        cli_line("  %s", reasons[i]);
    }
    if (gap_count > reason_count) {
        cli_line("  and %s more", cli_grouped(gap_count - reason_count).text);
    }
}
