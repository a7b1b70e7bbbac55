#include "cli/code.h"

#include <sched.h>

#include "base/checked.h"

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
