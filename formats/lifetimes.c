/* Packs a source's own lifetimes. Unlike the packer, it knows the rows' ids, and names them. */
#include "base/checked.h"
#include "base/options.h"
#include "formats/reader.h"

static sw_status verify_rows(const sw_lifetimes *rows, const uint64_t *offsets, const sw_allocator *allocator,
                             sw_error *error) {
    const sw_item *items = rows->items;
    sw_collision collision;
    sw_status status = sw_pack_verify(items, rows->count, offsets, allocator, &collision, error);
    if (status != SW_UNSAFE_PLAN) {
        return status;
    }
    size_t a = SW_MIN(collision.first, collision.second);
    size_t b = SW_MAX(collision.first, collision.second);
    return sw_fail(
        error, SW_UNSAFE_PLAN,
        "\"%s\" and \"%s\" are both live over [%" PRId64 ", %" PRId64 ") and share bytes [%" PRIu64 ", %" PRIu64 ")",
        rows->ids[a], rows->ids[b], SW_MAX(items[a].lower, items[b].lower), SW_MIN(items[a].upper, items[b].upper),
        SW_MAX(offsets[a], offsets[b]), SW_MIN(offsets[a] + items[a].bytes, offsets[b] + items[b].bytes));
}

/* Before the search, which may be long. */
static sw_status verify_pins(sw_pool *scratch, const sw_lifetimes *rows, uint64_t alignment, sw_error *error) {
    sw_item *pins = NULL;
    uint64_t *offsets = NULL;
    for (size_t i = 0; i < rows->count; i++) {
        const sw_item *item = &rows->items[i];
        if ((item->flags & SW_ITEM_PINNED) == 0) {
            continue;
        }
        uint64_t broken = item->offset % SW_MAX(alignment, 1) != 0 ? alignment : SW_MAX(item->alignment, 1);
        if (item->offset % broken != 0) {
            return sw_fail(error, SW_UNSAFE_PLAN,
                           "\"%s\" lies at %" PRIu64 ", not at a multiple of its alignment %" PRIu64, rows->ids[i],
                           item->offset, broken);
        }
        if (pins == NULL && (!SW_NEW(scratch, pins, rows->count) || !SW_NEW(scratch, offsets, rows->count))) {
            return sw_fail_memory(error);
        }
        pins[i] = *item;
        offsets[i] = item->offset;
    }
    return pins != NULL
               ? verify_rows(&(sw_lifetimes){rows->count, pins, rows->ids}, offsets, &scratch->allocator, error)
               : SW_OK;
}

static sw_status pack_rows(const sw_lifetimes *rows, sw_pack_options options, uint64_t *out_offsets,
                           sw_pack_result *out_result, sw_error *error) {
    bool checks = (options.flags & SW_PACK_TRUST_PINS) == 0;
    sw_pool scratch = sw_pool_make(options.allocator);
    sw_status status = checks ? verify_pins(&scratch, rows, options.alignment, error) : SW_OK;
    sw_pool_release(&scratch);
    SW_TRY(status);
    options.struct_size = sizeof options;
    options.flags |= SW_PACK_TRUST_PINS;
    SW_TRY(sw_pack(rows->items, rows->count, &options, out_offsets, out_result, error));
    return checks ? verify_rows(rows, out_offsets, options.allocator, error) : SW_OK;
}

sw_status sw_source_pack(const sw_source *source, const sw_pack_options *options, uint64_t *out_offsets,
                         sw_pack_result *out_result, sw_error *error) {
    if (source == NULL || source->lifetimes == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the source is NULL, or has no lifetimes of its own");
    }
    sw_pack_options known;
    SW_TRY(SW_READ_STRUCT(sw_pack_options, options, &known, error));
    return sw_source_blame(source, pack_rows(source->lifetimes, known, out_offsets, out_result, error), error);
}
