#include "slotwise/contract.h"

#include "base/checked.h"
#include "base/error.h"
#include "base/options.h"

enum { KIND_COUNT = SW_RESOURCE_COMPUTE_STREAM + 1, SMALLEST_HEAP = 1024, MOST_DEPTH = 2 };
enum { CAPABILITY_HOST_TENSOR_DATA = 1 };

static const char *const kind_names[KIND_COUNT] = {"unspecified",    "heap",           "shared memory", "runtime image",
                                                   "task arguments", "control stream", "compute stream"};

static const sw_contract shapes[] = {
    [SW_SHAPE_GRAPH] = {SW_ABI_VERSION,
                        4,
                        1,
                        {{SW_RESOURCE_HEAP, SW_CLASS_PER_RUN},
                         {SW_RESOURCE_IMAGE, SW_CLASS_PER_RUN},
                         {SW_RESOURCE_CONTROL_STREAM, SW_CLASS_HANDLE},
                         {SW_RESOURCE_COMPUTE_STREAM, SW_CLASS_HANDLE}}},
    [SW_SHAPE_RING] = {SW_ABI_VERSION,
                       6,
                       1,
                       {{SW_RESOURCE_HEAP, SW_CLASS_DEVICE_SCRATCH},
                        {SW_RESOURCE_SHARED_MEMORY, SW_CLASS_DEVICE_SCRATCH},
                        {SW_RESOURCE_IMAGE, SW_CLASS_DEVICE_SCRATCH},
                        {SW_RESOURCE_TASK_ARGUMENTS, SW_CLASS_PER_RUN},
                        {SW_RESOURCE_CONTROL_STREAM, SW_CLASS_HANDLE},
                        {SW_RESOURCE_COMPUTE_STREAM, SW_CLASS_HANDLE}}},
};

#define refuse(error, ...) sw_fail(error, SW_INVALID_ARGUMENT, "resource contract: " __VA_ARGS__)

static const sw_resource *find(const sw_contract *contract, uint32_t kind) {
    for (uint32_t i = 0; i < SW_MIN(contract->resource_count, SW_CONTRACT_RESOURCES); i++) {
        if (contract->resources[i].kind == kind) {
            return &contract->resources[i];
        }
    }
    return NULL;
}

uint32_t sw_contract_copies(const sw_contract *contract, sw_resource_kind kind) {
    const sw_resource *resource = contract != NULL ? find(contract, kind) : NULL;
    if (resource == NULL) {
        return 0;
    }
    return resource->resource_class == SW_CLASS_PER_RUN ? contract->pipeline_depth : 1;
}

static sw_status check_resource(const sw_contract *contract, uint32_t index, sw_run_mode mode, sw_error *error) {
    const sw_resource *resource = &contract->resources[index];
    if (resource->kind == SW_RESOURCE_UNSPECIFIED || resource->kind >= KIND_COUNT) {
        return refuse(error, "resources[%u].kind is %u, not 1 to 6", index, resource->kind);
    }
    if (resource->resource_class > SW_CLASS_HANDLE) {
        return refuse(error, "resources[%u].class is %u, not 0 to 2", index, resource->resource_class);
    }
    bool sized = mode == SW_RUN_KERNEL && resource->kind <= SW_RESOURCE_TASK_ARGUMENTS;
    bool may_be_draft = resource->kind == SW_RESOURCE_TASK_ARGUMENTS && contract->pipeline_depth == 1;
    if (resource->bytes_per_copy > 0 ? !sized : sized && !may_be_draft) {
        return refuse(error, "resources[%u].bytes_per_copy is %" PRIu64 "; in %s mode the %s needs %s", index,
                      resource->bytes_per_copy, mode == SW_RUN_KERNEL ? "kernel" : "program",
                      kind_names[resource->kind], sized ? "its real size" : "0");
    }
    return SW_OK;
}

static sw_status check_structure(const sw_contract *contract, sw_run_mode mode, sw_error *error) {
    if (contract->abi_version != SW_ABI_VERSION) {
        return refuse(error, "abi_version is %u, not %u", contract->abi_version, SW_ABI_VERSION);
    }
    if (contract->resource_count > SW_CONTRACT_RESOURCES) {
        return refuse(error, "resource_count is %u, above %u", contract->resource_count, SW_CONTRACT_RESOURCES);
    }
    if (contract->pipeline_depth < 1 || contract->pipeline_depth > MOST_DEPTH) {
        return refuse(error, "pipeline_depth is %u, not 1 or 2", contract->pipeline_depth);
    }
    for (uint32_t i = 0; i < contract->resource_count; i++) {
        SW_TRY(check_resource(contract, i, mode, error));
    }
    return SW_OK;
}

static sw_status check_topology(const sw_contract *contract, sw_error *error) {
    const sw_resource *first_memory = NULL;
    for (uint32_t i = 0; i < contract->resource_count; i++) {
        const sw_resource *resource = &contract->resources[i];
        const char *name = kind_names[resource->kind];
        if (resource->kind != SW_RESOURCE_TASK_ARGUMENTS && find(contract, resource->kind) != resource) {
            return refuse(error, "resources[%u].kind repeats the %s", i, name);
        }
        if (resource->kind >= SW_RESOURCE_CONTROL_STREAM && resource->resource_class != SW_CLASS_HANDLE) {
            return refuse(error, "resources[%u].class is %u; the %s is a handle (2)", i, resource->resource_class,
                          name);
        }
        if (resource->kind <= SW_RESOURCE_IMAGE) {
            first_memory = first_memory != NULL ? first_memory : resource;
            if (sw_contract_copies(contract, resource->kind) != sw_contract_copies(contract, first_memory->kind)) {
                return refuse(error, "resources[%u].class gives the %s another number of copies than the %s", i, name,
                              kind_names[first_memory->kind]);
            }
        }
    }
    for (uint32_t kind = SW_RESOURCE_CONTROL_STREAM; kind < KIND_COUNT; kind++) {
        if (find(contract, kind) == NULL) {
            return refuse(error, "resources has no %s (kind %u)", kind_names[kind], kind);
        }
    }
    return SW_OK;
}

static sw_status check_kernel_shape(const sw_contract *contract, sw_error *error) {
    bool ring = contract->resource_count == shapes[SW_SHAPE_RING].resource_count;
    const sw_contract *shape = &shapes[ring ? SW_SHAPE_RING : SW_SHAPE_GRAPH];
    const char *whose = ring ? "the ring runtime's" : "a graph's";
    if (contract->resource_count != shape->resource_count) {
        return refuse(error, "resource_count is %u; kernel mode has 4 for a graph and 6 for the ring runtime",
                      contract->resource_count);
    }
    if (!ring && contract->pipeline_depth != 1) {
        return refuse(error, "pipeline_depth is %u; for a graph, kernel mode needs 1", contract->pipeline_depth);
    }
    for (uint32_t i = 0; i < shape->resource_count; i++) {
        const sw_resource *wanted = &shape->resources[i];
        const sw_resource *given = find(contract, wanted->kind);
        if (given == NULL) {
            return refuse(error, "resources has no %s (kind %u), as %s shape must", kind_names[wanted->kind],
                          wanted->kind, whose);
        }
        if (given->resource_class != wanted->resource_class) {
            return refuse(error, "resources[%td].class is %u; in %s shape the %s has %u", given - contract->resources,
                          given->resource_class, whose, kind_names[wanted->kind], wanted->resource_class);
        }
    }
    uint64_t total;
    if (!ring && !sw_checked_add(find(contract, SW_RESOURCE_HEAP)->bytes_per_copy,
                                 find(contract, SW_RESOURCE_IMAGE)->bytes_per_copy, &total)) {
        return sw_fail(error, SW_CAPACITY_EXCEEDED,
                       "resource contract: bytes_per_copy of heap and runtime image together overflow 64 bits");
    }
    return SW_OK;
}

static sw_status check_mode(sw_run_mode mode, sw_error *error) {
    if ((uint32_t)mode > SW_RUN_KERNEL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "mode is %u, not 0 (program) or 1 (kernel)", (uint32_t)mode);
    }
    return SW_OK;
}

sw_status sw_contract_validate(const sw_contract *contract, sw_run_mode mode, sw_error *error) {
    if (contract == NULL) {
        return refuse(error, "it is NULL");
    }
    SW_TRY(check_mode(mode, error));
    SW_TRY(check_structure(contract, mode, error));
    SW_TRY(check_topology(contract, error));
    return mode == SW_RUN_KERNEL ? check_kernel_shape(contract, error) : SW_OK;
}

sw_contract sw_contract_for_program(sw_contract_shape shape) {
    sw_contract contract = shapes[shape == SW_SHAPE_RING ? SW_SHAPE_RING : SW_SHAPE_GRAPH];
    contract.pipeline_depth = MOST_DEPTH;
    return contract;
}

sw_status sw_contract_for_slot(uint64_t heap_bytes, uint64_t arena_bytes, sw_contract *out_contract, sw_error *error) {
    sw_contract contract = shapes[SW_SHAPE_GRAPH];
    contract.resources[0].bytes_per_copy = heap_bytes > 0 ? heap_bytes : SMALLEST_HEAP;
    contract.resources[1].bytes_per_copy = arena_bytes;
    SW_TRY(sw_contract_validate(&contract, SW_RUN_KERNEL, error));
    *out_contract = contract;
    return SW_OK;
}

/* The ring runtime's sizes. docs/reference/abi.md names the revision that they hold for. */

enum { RING_DEFAULT_ENTRIES = 16384, RING_FEWEST_ENTRIES = 4, RING_SHARED_FIXED = 896, RING_IMAGE_FIXED = 20464576 };
/* Room for 256 tensors and 128 scalars, and their two counts. */
enum { RING_TASK_ARGUMENT_BYTES = 256 * 72 + 128 * 8 + 2 * 4 };
#define RING_DEFAULT_HEAP (256ULL << 20)
#define RING_LARGEST_HEAP (UINT64_MAX - 1023)

typedef struct ring_totals {
    uint64_t windows;
    uint64_t heap;
    uint64_t shared;
    uint64_t image;
} ring_totals;

static uint64_t cache_lines(uint64_t bytes) {
    return (bytes + 63) / 64 * 64;
}

static sw_status add_ring(const sw_ring_config *config, int ring, ring_totals *totals, sw_error *error) {
    uint64_t window = config->task_window[ring] != 0 ? config->task_window[ring] : RING_DEFAULT_ENTRIES;
    uint64_t pool = config->dependency_pool[ring] != 0 ? config->dependency_pool[ring] : RING_DEFAULT_ENTRIES;
    uint64_t heap = config->heap_bytes[ring] != 0 ? config->heap_bytes[ring] : RING_DEFAULT_HEAP;
    if (window < RING_FEWEST_ENTRIES || !sw_is_power_of_two(window) || window > INT32_MAX - totals->windows) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "task_window[%d] is %" PRIu64 "; each is a power of two from 4, and their sum is below 2^31",
                       ring, window);
    }
    if (pool < RING_FEWEST_ENTRIES || pool > INT32_MAX) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "dependency_pool[%d] is %" PRIu64 ", not 4 to 2^31 - 1", ring, pool);
    }
    if (heap < SMALLEST_HEAP || heap > RING_LARGEST_HEAP - totals->heap) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "heap_bytes[%d] is %" PRIu64 "; each is at least 1024, and their sum at most 2^64 - 1024", ring,
                       heap);
    }
    totals->windows += window;
    totals->heap += heap;
    totals->shared += cache_lines(window * 40) + window * 4864 + window * 64;
    totals->image += cache_lines(pool * 16) + cache_lines(pool * 8) + cache_lines(window * 4) + window * 20;
    return SW_OK;
}

sw_status sw_contract_for_ring(const sw_ring_config *config, sw_contract *out_contract, sw_error *error) {
    sw_ring_config read;
    SW_TRY(SW_READ_STRUCT(sw_ring_config, config, &read, error));
    if (read.revision > SW_RING_MERGED) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "revision is %u, not 0 (draft) or 1 (merged)", read.revision);
    }
    ring_totals totals = {.shared = RING_SHARED_FIXED, .image = RING_IMAGE_FIXED};
    for (int ring = 0; ring < SW_RING_COUNT; ring++) {
        SW_TRY(add_ring(&read, ring, &totals, error));
    }
    *out_contract = shapes[SW_SHAPE_RING];
    out_contract->resources[0].bytes_per_copy = totals.heap;
    out_contract->resources[1].bytes_per_copy = totals.shared;
    out_contract->resources[2].bytes_per_copy = cache_lines(totals.image);
    if (read.revision == SW_RING_MERGED) {
        out_contract->pipeline_depth = MOST_DEPTH;
        out_contract->resources[3].bytes_per_copy = RING_TASK_ARGUMENT_BYTES;
    }
    return SW_OK;
}

sw_status sw_capabilities_validate(const uint32_t *capabilities, sw_run_mode mode, sw_error *error) {
    SW_TRY(check_mode(mode, error));
    if (mode == SW_RUN_PROGRAM) {
        return SW_OK;
    }
    if (capabilities == NULL) {
        return sw_fail(error, SW_UNSUPPORTED,
                       "the capabilities metadata is missing, so kernel mode cannot rule out host_tensor_data");
    }
    if (*capabilities & ~(uint32_t)CAPABILITY_HOST_TENSOR_DATA) {
        return sw_fail(error, SW_UNSUPPORTED, "capabilities 0x%x has bits that kernel mode does not know",
                       *capabilities);
    }
    if (*capabilities != 0) {
        return sw_fail(error, SW_UNSUPPORTED,
                       "it requires host_tensor_data, which kernel mode refuses because the host sees no replay; "
                       "program mode allows it");
    }
    return SW_OK;
}
