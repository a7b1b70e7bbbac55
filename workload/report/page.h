/* The report: one HTML page, with its figures in it as JSON. */
#ifndef SW_WORKLOAD_REPORT_PAGE_H
#define SW_WORKLOAD_REPORT_PAGE_H

#include "slotwise/advice.h"
#include "slotwise/report.h"
#include "text/json_writer.h"

/* report.html with its style sheet and scripts, made by cmake/Embed.cmake. */
extern const unsigned char sw_report_template[];

typedef struct sw_report_heap {
    sw_heap_table *rows;
    uint32_t *row_of;     /* by buffer, for those that have a row */
    bool has_tasks;       /* of its own; those of a file of lifetimes only mark time */
    sw_heap_curve *curve; /* NULL if it has no tasks, or finding it would take too long */
} sw_report_heap;

/* What tells an allocation's place in the model, beside its name. */
typedef struct sw_report_use {
    const sw_buffer *largest; /* of those that it serves */
    const sw_task *task;      /* the first that uses it, or NULL */
    bool shared;              /* by graphs of different names */
} sw_report_use;

struct sw_report {
    sw_pool pool;
    sw_advice *advice;
    uint64_t budget_bytes;
    sw_report_heap *heaps; /* for each plan */
    sw_report_use *uses;   /* for each allocation */
};

/* page_data.c */
void sw_write_page_data(sw_json_writer *json, const sw_report *report);

#endif
