/* Compares two deployments, buffer by buffer. */
#include "slotwise/diff.h"

#include "base/checked.h"
#include "base/sort.h"
#include "base/table.h"
#include "workload/workload.h"

enum { OLD, NEW, SIDES };

typedef struct owned_diff {
    sw_diff diff; /* first, so that the public pointer leads back here */
    sw_pool pool;
    sw_deployment *sides[SIDES];
} owned_diff;

typedef struct ledger {
    sw_pool pool;
    SW_VECTOR(sw_change) entries;
    sw_table by_name[SW_BUFFER_PARAMETER]; /* for each kind */
} ledger;

/* Where that side's bytes are kept; NULL when memory runs out. */
static uint64_t *entry_for(ledger *book, int side, const char *name, sw_buffer_kind kind) {
    uint32_t next = (uint32_t)book->entries.count;
    uint32_t index = sw_table_add_name(&book->pool, &book->by_name[kind], name, next);
    if (index == SW_NONE || (index == next && !SW_PUSH(&book->pool, &book->entries, (sw_change){name, kind}))) {
        return NULL;
    }
    return side == OLD ? &book->entries.items[index].old_bytes : &book->entries.items[index].new_bytes;
}

static bool enter_temps(ledger *book, int side, const sw_plan *plan) {
    const sw_buffer *buffer;
    for (uint32_t i = 0; (buffer = sw_graph_buffer(sw_plan_graph(plan), i)) != NULL; i++) {
        if (buffer->kind == SW_BUFFER_TEMP && sw_plan_get_info(plan)->placements[i].upper > 0) {
            uint64_t *bytes = entry_for(book, side, buffer->name, SW_BUFFER_TEMP);
            if (bytes == NULL) {
                return false;
            }
            *bytes = SW_MAX(*bytes, buffer->bytes);
        }
    }
    return true;
}

static bool enter_side(ledger *book, int side, const sw_deployment_info *info) {
    for (const sw_allocation *held = info->allocations; held < info->allocations + info->allocation_count; held++) {
        uint64_t *bytes = entry_for(book, side, held->buffer->name, held->kind);
        if (bytes == NULL) {
            return false;
        }
        *bytes += held->bytes;
    }
    bool entered = true;
    for (uint32_t i = 0; entered && i < info->plan_count; i++) {
        entered = enter_temps(book, side, info->plans[i].plan);
    }
    return entered;
}

/* Those that grew, most first, and then those that fell, least first. A difference has 65 bits, so it is no one key. */
static bool list_changes(owned_diff *owned, ledger *book) {
    sw_keyed *order;
    sw_change *changes;
    if (!SW_NEW(&book->pool, order, book->entries.count)) {
        return false;
    }
    size_t count = 0;
    for (int falls = 0; falls <= 1; falls++) {
        size_t first = count;
        for (size_t i = 0; i < book->entries.count; i++) {
            const sw_change *entry = &book->entries.items[i];
            if (falls ? entry->new_bytes < entry->old_bytes : entry->new_bytes > entry->old_bytes) {
                order[count++] = (sw_keyed){entry->old_bytes - entry->new_bytes, i};
            }
        }
        if (!sw_sort(&book->pool, order + first, count - first)) {
            return false;
        }
    }
    if (!SW_NEW(&owned->pool, changes, count)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        changes[i] = book->entries.items[order[i].value];
    }
    owned->diff.changes = changes;
    owned->diff.change_count = count;
    return true;
}

static bool passes(uint64_t old_bytes, uint64_t new_bytes, double tolerance_percent) {
    /* Rounded to a double, growth of exactly 0.3 % is the very number that the caller wrote. */
    return new_bytes > old_bytes &&
           (double)((long double)(new_bytes - old_bytes) * 100 / (long double)old_bytes) > tolerance_percent;
}

/* Whether a file that lacks its plan stands beside one of the same format that has it. */
static bool differ_in_having_plans(const sw_workload *workload) {
    uint64_t formats[2] = {0}; /* as bits: those with a plan, and those without */
    for (size_t i = 0; i < workload->inputs.count; i++) {
        const sw_source *source = workload->inputs.items[i].source;
        if (source != NULL) {
            formats[sw_source_lacks_plan(source)] |= 1ULL << sw_source_format(source) % 64;
        }
    }
    return (formats[0] & formats[1]) != 0;
}

static sw_status compare(owned_diff *owned, sw_workload *workload, uint32_t old_input_count, double tolerance_percent,
                         sw_error *error) {
    if (old_input_count == 0 || old_input_count >= workload->inputs.count) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a diff needs at least one old input and one new");
    }
    /* Otherwise that file would count with a plan that it does not hold, and losing one would go unnoticed. */
    bool as_they_are = workload->keep == SW_KEEP_PLAN && workload->bindings.kernels == NULL;
    workload->bindings.flags |= as_they_are && differ_in_having_plans(workload) ? SW_BINDINGS_RUNTIMES_PLAN : 0U;
    const sw_member *members = workload->members.items;
    size_t old_count = 0;
    while (members[old_count].input < workload->inputs.items + old_input_count) {
        old_count++;
    }
    SW_TRY(sw_deploy_members(workload, members, old_count, &owned->sides[OLD], error));
    SW_TRY(sw_deploy_members(workload, members + old_count, workload->members.count - old_count, &owned->sides[NEW],
                             error));
    sw_diff *diff = &owned->diff;
    diff->before = sw_deployment_get_info(owned->sides[OLD]);
    diff->after = sw_deployment_get_info(owned->sides[NEW]);
    diff->grew = passes(diff->before->total.bytes, diff->after->total.bytes, tolerance_percent);
    ledger book = {sw_pool_make(&owned->pool.allocator)};
    bool listed =
        enter_side(&book, OLD, diff->before) && enter_side(&book, NEW, diff->after) && list_changes(owned, &book);
    sw_pool_release(&book.pool);
    return listed ? SW_OK : sw_fail_memory(error);
}

sw_status sw_diff_create(const sw_workload_request *request, uint32_t old_input_count, double tolerance_percent,
                         sw_diff **out_diff, sw_error *error) {
    if (!(tolerance_percent >= 0) || out_diff == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a diff needs a tolerance of 0 or more, and a place for the result");
    }
    sw_workload *workload;
    SW_TRY(sw_workload_create(request, true, &workload, error));
    sw_pool pool = sw_pool_make(&workload->pool.allocator);
    owned_diff *owned;
    sw_status status = SW_NEW(&pool, owned, 1) ? SW_OK : sw_fail_memory(error);
    if (status == SW_OK) {
        owned->pool = pool;
        status = compare(owned, workload, old_input_count, tolerance_percent, error);
    }
    sw_workload_close(workload);
    if (status != SW_OK) {
        sw_diff_destroy((sw_diff *)owned);
        return status;
    }
    *out_diff = &owned->diff;
    return SW_OK;
}

void sw_diff_destroy(sw_diff *diff) {
    owned_diff *owned = (owned_diff *)diff;
    if (owned != NULL) {
        sw_deployment_release(owned->sides[OLD]);
        sw_deployment_release(owned->sides[NEW]);
        sw_pool_release(&owned->pool);
    }
}
