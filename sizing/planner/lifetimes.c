#include "sizing/planner/lifetimes.h"

#include "base/checked.h"

bool sw_lifetimes_init(sw_pool *pool, const sw_planning *problem, sw_liveness *lifetimes) {
    return SW_NEW(pool, lifetimes->lives, problem->value_count) &&
           SW_NEW(pool, lifetimes->storages, problem->value_count) &&
           SW_NEW(pool, lifetimes->loads, problem->dag.count + 1);
}

sw_life sw_find_life(const sw_planning *problem, const uint32_t *times, uint32_t value) {
    sw_life life = {.lower = SW_NONE};
    SW_EACH (task, sw_row(&problem->firsts, value)) {
        if (times[task] <= life.lower) {
            life.sole_first = times[task] < life.lower ? task : SW_NONE;
            life.lower = times[task];
        }
    }
    SW_EACH (task, sw_row(&problem->lasts, value)) {
        if (times[task] + 1 >= life.upper) {
            life.sole_last = times[task] + 1 > life.upper ? task : SW_NONE;
            life.upper = times[task] + 1;
        }
    }
    return life;
}

/* Returns whether it passed over a permission only because the sizes differ. */
static bool choose_overwrites(const sw_planning *problem, sw_life *lives, bool any_size) {
    bool passed_over = false;
    for (uint32_t value = 0; value < problem->value_count; value++) {
        lives[value].overwrite = lives[value].heir = SW_NONE;
    }
    for (uint32_t i = 0; i < problem->overwrites.count; i++) {
        const sw_overwrite *permission = &problem->overwrites.items[i];
        sw_life *input = &lives[permission->input];
        sw_life *output = &lives[permission->output];
        if (input->sole_last != permission->task || output->sole_first != permission->task || input->heir != SW_NONE ||
            output->overwrite != SW_NONE) {
            continue;
        }
        if (any_size || problem->values[permission->input].bytes == problem->values[permission->output].bytes) {
            input->heir = permission->output;
            output->overwrite = i;
        } else {
            passed_over = true;
        }
    }
    return passed_over;
}

bool sw_overlap_applies(const sw_overlap *overlap, const sw_life *lives) {
    const sw_life *input = &lives[overlap->input];
    const sw_life *output = &lives[overlap->output];
    return input->sole_last == overlap->task && output->sole_first == overlap->task && input->lower < output->lower &&
           input->heir == SW_NONE && output->overwrite == SW_NONE;
}

/* `changes` are those of the live bytes from each time to the next. */
static void discount_overlaps(const sw_planning *problem, const sw_life *lives, uint64_t *changes) {
    uint32_t output = SW_NONE;
    uint64_t room = 0; /* of that output, which inputs can still take */
    for (size_t i = 0; i < problem->overlaps.count; i++) {
        const sw_overlap *overlap = &problem->overlaps.items[i];
        if (!sw_overlap_applies(overlap, lives)) {
            continue;
        }
        room = overlap->output == output ? room : problem->values[overlap->output].bytes - overlap->distance;
        output = overlap->output;
        uint64_t saved = SW_MIN(room, problem->values[overlap->input].bytes);
        room -= saved;
        changes[lives[output].lower] -= saved;
        changes[lives[output].lower + 1] += saved;
    }
}

void sw_gather_storages(const sw_planning *problem, sw_liveness *lifetimes) {
    uint64_t *loads = memset(lifetimes->loads, 0, (problem->dag.count + 1) * sizeof *loads);
    lifetimes->storage_count = 0;
    for (uint32_t first = 0; first < problem->value_count; first++) {
        if (lifetimes->lives[first].overwrite != SW_NONE) {
            continue;
        }
        sw_storage storage = {.first = first, .lower = lifetimes->lives[first].lower};
        for (uint32_t value = first; value != SW_NONE; value = lifetimes->lives[value].heir) {
            storage.last = value;
            storage.upper = lifetimes->lives[value].upper;
            storage.bytes = SW_MAX(storage.bytes, problem->values[value].bytes);
            storage.alignment = SW_MAX(storage.alignment, problem->values[value].alignment);
        }
        lifetimes->storages[lifetimes->storage_count++] = storage;
        loads[storage.lower] += storage.bytes;
        loads[storage.upper] -= storage.bytes;
    }
    discount_overlaps(problem, lifetimes->lives, loads);
    lifetimes->peak = 0;
    lifetimes->peak_count = 0;
    for (uint32_t time = 0; time < problem->dag.count; time++) {
        loads[time + 1] += loads[time];
        lifetimes->peak_count =
            loads[time] > lifetimes->peak ? 1 : lifetimes->peak_count + (loads[time] == lifetimes->peak);
        lifetimes->peak = SW_MAX(lifetimes->peak, loads[time]);
    }
}

void sw_lifetimes_measure(const sw_planning *problem, const uint32_t *times, sw_liveness *lifetimes) {
    lifetimes->times = times;
    for (uint32_t value = 0; value < problem->value_count; value++) {
        lifetimes->lives[value] = sw_find_life(problem, times, value);
    }
    bool sizes_differ = choose_overwrites(problem, lifetimes->lives, false);
    sw_gather_storages(problem, lifetimes);
    if (!sizes_differ) {
        return;
    }
    /* A storage keeps its largest size all its life, so overwriting a value of another size can cost more than it
     * saves. */
    uint64_t cautious_peak = lifetimes->peak;
    choose_overwrites(problem, lifetimes->lives, true);
    sw_gather_storages(problem, lifetimes);
    if (lifetimes->peak >= cautious_peak) {
        choose_overwrites(problem, lifetimes->lives, false);
        sw_gather_storages(problem, lifetimes);
    }
}

sw_search_budget sw_budget_for_search(const sw_planning *problem, sw_effort effort) {
    /* A step is one visit of a task, an edge or a use; about 100 million take a second. */
    static const struct {
        uint64_t steps;
        uint32_t patience;
    } budgets[] = {
        [SW_EFFORT_FAST] = {3000000, 50}, [SW_EFFORT_DEFAULT] = {60000000, 400}, [SW_EFFORT_MAX] = {600000000, 5000}};
    uint64_t move_steps =
        1ULL + problem->dag.count + sw_lists_total(&problem->dag.predecessors) + sw_lists_total(&problem->users);
    return (sw_search_budget){budgets[effort].steps / move_steps, budgets[effort].patience};
}

int sw_judge_peak(const sw_liveness *lifetimes, sw_peak *best) {
    int verdict = lifetimes->peak != best->bytes
                      ? (lifetimes->peak > best->bytes ? 1 : -1)
                      : (lifetimes->peak_count > best->count) - (lifetimes->peak_count < best->count);
    if (verdict <= 0) {
        *best = (sw_peak){lifetimes->peak, lifetimes->peak_count};
    }
    return verdict;
}

const sw_storage *sw_pick_at_peak(const sw_liveness *lifetimes, sw_random *random, uint32_t *out_time) {
    uint32_t time = 0;
    for (uint32_t skipped = sw_random_below(random, lifetimes->peak_count);; time++) {
        if (lifetimes->loads[time] == lifetimes->peak && skipped-- == 0) {
            break;
        }
    }
    const sw_storage *chosen = lifetimes->storages;
    uint64_t byte = sw_random_next(random) % lifetimes->peak;
    for (; chosen->lower > time || chosen->upper <= time || byte >= chosen->bytes; chosen++) {
        byte -= chosen->lower <= time && time < chosen->upper ? chosen->bytes : 0;
    }
    *out_time = time;
    return chosen;
}

sw_item sw_storage_item(const sw_planning *problem, const sw_storage *storage, int64_t lower, int64_t upper) {
    const sw_value *first = &problem->values[storage->first];
    sw_item item = {lower, upper, storage->bytes, storage->alignment};
    if (first->pinned) {
        item.offset = problem->graph->buffers[first->buffer].offset;
        item.flags = SW_ITEM_PINNED;
    }
    return item;
}

sw_status sw_pack_items(const sw_planning *problem, sw_effort effort, const sw_item *items, size_t count,
                        uint64_t *out_offsets, uint64_t *out_heap_bytes) {
    /* Judging the pins is left to the verifier, which can name their tasks. */
    sw_pack_options options = {.struct_size = sizeof options,
                               .effort = effort,
                               .alignment = problem->options->alignment,
                               .flags = SW_PACK_TRUST_PINS,
                               .allocator = &problem->pool->allocator,
                               .progress = problem->options->progress};
    sw_pack_result result;
    sw_status status = sw_pack(items, count, &options, out_offsets, &result, problem->error);
    if (status == SW_OK) {
        *out_heap_bytes = SW_MAX(result.heap_bytes, problem->pinned_end);
    }
    return status;
}

sw_interval sw_storage_ticks(const sw_planning *problem, const sw_storage *storage) {
    sw_interval ticks = {SW_NONE, 0};
    SW_EACH (task, sw_row(&problem->firsts, storage->first)) {
        ticks.first = SW_MIN(ticks.first, problem->dag.earliest[task]);
    }
    SW_EACH (task, sw_row(&problem->lasts, storage->last)) {
        ticks.end = SW_MAX(ticks.end, problem->dag.latest[task] + 1);
    }
    return ticks;
}
