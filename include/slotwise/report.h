/* One offline HTML page that explains a workload's total (library slotwise_workload). docs/guides/fit.md describes it.
 *
 *     sw_workload_report(workload, SW_NO_BUDGET, &report, &error);
 *     sw_report_save(report, "report.html", &error);
 *     sw_report_destroy(report);
 *
 * A report is immutable, so any thread may write it. */
#ifndef SLOTWISE_REPORT_H
#define SLOTWISE_REPORT_H

#include "slotwise/workload.h"

SW_BEGIN_DECLS

typedef struct sw_report sw_report;

#define SW_NO_BUDGET UINT64_MAX

/* Does all the planning, and fails as sw_workload_advise does. The page is the same whoever asks for it, so it words
 * options as the command does, whatever the request's speller. It compares the total with `budget_bytes`; one that is
 * over is no failure. The caller destroys the report, which may outlive the workload. */
SW_API SW_MUST_USE sw_status sw_workload_report(sw_workload *workload, uint64_t budget_bytes, sw_report **out_report,
                                                sw_error *error);
/* Accepts NULL. */
SW_API void sw_report_destroy(sw_report *report);

/* Writes the page as UTF-8. Allocates nothing, and fails only if the sink does. */
SW_API SW_MUST_USE sw_status sw_report_write(const sw_report *report, const sw_text_sink *sink, sw_error *error);
/* Writes by rename, so an earlier file at `path` stays whole unless the new one is. Fails with SW_INVALID_ARGUMENT if
 * `path` is one of the workload's files, and with SW_IO_ERROR. */
SW_API SW_MUST_USE sw_status sw_report_save(const sw_report *report, const char *path, sw_error *error);

SW_END_DECLS

#endif
