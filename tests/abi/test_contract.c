#include <string.h>

#include "base/error.h"
#include "slotwise/graph.h"
#include "slotwise/sim.h"
#include "tests/support/check.h"

static sw_contract kernel_contract(sw_contract_shape shape) {
    sw_contract contract = {0};
    CHECK_OK(shape == SW_SHAPE_RING ? sw_contract_for_ring(NULL, &contract, &test_error)
                                    : sw_contract_for_slot(4096, 20000, &contract, &test_error));
    return contract;
}

/* The contract passes, and after the change is refused for that cause. */
#define CHECK_CHANGE(good, mode, change, cause)                                                                        \
    do {                                                                                                               \
        sw_contract c = (good);                                                                                        \
        CHECK_OK(sw_contract_validate(&c, mode, &test_error));                                                         \
        (change);                                                                                                      \
        CHECK_REFUSED(sw_contract_validate(&c, mode, &test_error), SW_INVALID_ARGUMENT, cause);                        \
    } while (0)

static void check_shared_rules(sw_contract good, sw_run_mode mode) {
    uint32_t last = good.resource_count - 1;
    CHECK_CHANGE(good, mode, c.abi_version = 2, "abi_version");
    CHECK_CHANGE(good, mode, c.resource_count = 9, "resource_count");
    CHECK_CHANGE(good, mode, c.pipeline_depth = 0, "pipeline_depth");
    CHECK_CHANGE(good, mode, c.pipeline_depth = 3, "pipeline_depth");
    CHECK_CHANGE(good, mode, c.resources[1].kind = 0, "resources[1].kind");
    CHECK_CHANGE(good, mode, c.resources[1].kind = 7, "resources[1].kind");
    CHECK_CHANGE(good, mode, c.resources[1].resource_class = 3, "resources[1].class");
    CHECK_CHANGE(good, mode, c.resources[0].bytes_per_copy = mode == SW_RUN_PROGRAM, "resources[0].bytes_per_copy");
    CHECK_CHANGE(good, mode, c.resources[1] = c.resources[0], "repeats the heap");
    CHECK_CHANGE(good, mode, c.resources[last].bytes_per_copy = 1, "compute stream needs 0");
    CHECK_CHANGE(good, mode, c.resources[last].resource_class = 0, "compute stream is a handle");
    CHECK_CHANGE(good, mode, c.resources[last - 1].resource_class = 1, "control stream is a handle");
    CHECK_CHANGE(good, mode, c.resources[last] = c.resources[last - 1], "repeats the control stream");
    CHECK_CHANGE(good, mode, c.resource_count--, "no compute stream");
    CHECK_CHANGE(good, mode, c.resources[last - 1] = c.resources[--c.resource_count], "no control stream");
    CHECK_REFUSED(sw_contract_validate(&good, (sw_run_mode)!mode, &test_error), SW_INVALID_ARGUMENT, "bytes_per_copy");
    CHECK_REFUSED(sw_contract_validate(&good, (sw_run_mode)2, &test_error), SW_INVALID_ARGUMENT, "mode is 2");
}

TEST(both_shapes_keep_the_shared_rules_in_both_modes) {
    for (int shape = SW_SHAPE_GRAPH; shape <= SW_SHAPE_RING; shape++) {
        check_shared_rules(kernel_contract((sw_contract_shape)shape), SW_RUN_KERNEL);
        check_shared_rules(sw_contract_for_program((sw_contract_shape)shape), SW_RUN_PROGRAM);
    }
}

TEST(kernel_mode_takes_only_its_two_shapes_in_any_order) {
    sw_contract graph = kernel_contract(SW_SHAPE_GRAPH);
    sw_contract ring = kernel_contract(SW_SHAPE_RING);
    sw_resource first = graph.resources[0];
    graph.resources[0] = graph.resources[3];
    graph.resources[3] = first;
    CHECK_CHANGE(graph, SW_RUN_KERNEL, c.pipeline_depth = 2, "kernel mode needs 1");
    CHECK_CHANGE(graph, SW_RUN_KERNEL, c.resources[3].resource_class = 1, "resources[3].class");
    CHECK_CHANGE(graph, SW_RUN_KERNEL, c.resources[1].kind = SW_RESOURCE_SHARED_MEMORY, "no runtime image");
    CHECK_CHANGE(graph, SW_RUN_KERNEL, c.resources[c.resource_count++].kind = 4, "resource_count is 5");
    CHECK_CHANGE(ring, SW_RUN_KERNEL, c.resources[1].resource_class = 0, "shared memory has 1");
    CHECK_CHANGE(ring, SW_RUN_KERNEL, c.resources[3].resource_class = 1, "task arguments has 0");
    CHECK_CHANGE(ring, SW_RUN_KERNEL, c.pipeline_depth = 2, "task arguments needs its real size");
}

/* Spelled out in numbers, as simpler gives it. */
static const sw_contract merged_ring = {
    1, 6, 2, {{1, 1, 1ULL << 30}, {2, 1, 325583744}, {3, 1, 23610304}, {4, 0, 19464}, {5, 2, 0}, {6, 2, 0}}};

TEST(the_merged_ring_contract_is_accepted_at_either_depth) {
    check_shared_rules(merged_ring, SW_RUN_KERNEL);
    CHECK_CHANGE(merged_ring, SW_RUN_KERNEL, c.resources[3].bytes_per_copy = 0, "resources[3].bytes_per_copy");
    CHECK_CHANGE(merged_ring, SW_RUN_KERNEL, c.resources[3].resource_class = 2, "task arguments has 0");
    CHECK_CHANGE(merged_ring, SW_RUN_KERNEL, c.resources[c.resource_count++] = merged_ring.resources[3],
                 "resource_count");
    CHECK_CHANGE(sw_contract_for_program(SW_SHAPE_RING), SW_RUN_PROGRAM, c.resources[3].bytes_per_copy = 8,
                 "task arguments needs 0");
    for (sw_resource_kind kind = SW_RESOURCE_HEAP; kind <= SW_RESOURCE_COMPUTE_STREAM; kind++) {
        CHECK_EQ(sw_contract_copies(&merged_ring, kind), kind == SW_RESOURCE_TASK_ARGUMENTS ? 2 : 1);
    }
    sw_contract shallow = merged_ring;
    shallow.pipeline_depth = 1;
    shallow.resources[3].bytes_per_copy = 8;
    CHECK_OK(sw_contract_validate(&shallow, SW_RUN_KERNEL, &test_error));
}

TEST(the_revision_chooses_the_rings_contract) {
    sw_contract contract;
    sw_ring_config config = {sizeof config, .revision = SW_RING_MERGED};
    CHECK_OK(sw_contract_for_ring(&config, &contract, &test_error));
    CHECK_EQ(contract.pipeline_depth, 2);
    CHECK(memcmp(contract.resources, merged_ring.resources, sizeof contract.resources) == 0);
    config.struct_size = offsetof(sw_ring_config, revision);
    CHECK_OK(sw_contract_for_ring(&config, &contract, &test_error));
    CHECK(contract.pipeline_depth == 1 && contract.resources[3].bytes_per_copy == 0);
}

TEST(copies_follow_the_class) {
    sw_contract ring = sw_contract_for_program(SW_SHAPE_RING);
    CHECK_EQ(sw_contract_copies(&ring, SW_RESOURCE_HEAP), 1);
    CHECK_EQ(sw_contract_copies(&ring, SW_RESOURCE_TASK_ARGUMENTS), 2);
    CHECK_EQ(sw_contract_copies(&ring, SW_RESOURCE_COMPUTE_STREAM), 1);
    CHECK_CHANGE(ring, SW_RUN_PROGRAM, c.resources[2].resource_class = 0, "number of copies");
    sw_contract graph = sw_contract_for_program(SW_SHAPE_GRAPH);
    CHECK_EQ(sw_contract_copies(&graph, SW_RESOURCE_SHARED_MEMORY), 0);
}

TEST(a_slot_asks_for_its_real_sizes) {
    sw_contract contract;
    CHECK_OK(sw_contract_for_slot(0, 20000, &contract, &test_error));
    CHECK_REFUSED(sw_contract_for_slot(2, UINT64_MAX - 1, &contract, &test_error), SW_CAPACITY_EXCEEDED, "overflow");
    CHECK_REFUSED(sw_contract_for_slot(1, 0, &contract, &test_error), SW_INVALID_ARGUMENT, "runtime image");
    CHECK_EQ(contract.resources[0].bytes_per_copy, 1024);
    CHECK_EQ(contract.resources[1].bytes_per_copy, 20000);
    CHECK_OK(sw_contract_for_slot(1, UINT64_MAX - 1, &contract, &test_error));
}

TEST(the_ring_runtime_is_sized_from_its_configuration) {
    sw_contract contract = kernel_contract(SW_SHAPE_RING);
    CHECK_EQ(contract.resources[0].bytes_per_copy, 1ULL << 30);
    CHECK_EQ(contract.resources[1].bytes_per_copy, 325583744);
    CHECK_EQ(contract.resources[2].bytes_per_copy, 23610304);
    sw_ring_config least = {sizeof least, 0, {4, 4, 4, 4}, {1024, 1024, 1024, 1025}, {4, 4, 4, 4}};
    CHECK_OK(sw_contract_for_ring(&least, &contract, &test_error));
    CHECK_EQ(contract.resources[0].bytes_per_copy, 4097);
    CHECK_EQ(contract.resources[1].bytes_per_copy, 80512);
    CHECK_EQ(contract.resources[2].bytes_per_copy, 20465664);
    sw_ring_config most = {sizeof most, 0, {1 << 30, 1 << 29}, {UINT64_MAX - 4095, 1024, 1024, 1024}, {INT32_MAX}};
    CHECK_OK(sw_contract_for_ring(&most, &contract, &test_error));
    CHECK_OK(sw_contract_validate(&contract, SW_RUN_KERNEL, &test_error));
}

TEST(a_bad_ring_configuration_is_refused_by_field) {
    static const struct {
        sw_ring_config config;
        const char *field;
    } cases[] = {{{.task_window = {0, 2}}, "task_window[1]"},
                 {{.task_window = {12}}, "task_window[0]"},
                 {{.task_window = {1 << 30, 1 << 30}}, "task_window[1]"},
                 {{.heap_bytes = {0, 0, 1023}}, "heap_bytes[2]"},
                 {{.heap_bytes = {UINT64_MAX - 4094, 1024, 1024, 1024}}, "heap_bytes[3]"},
                 {{.dependency_pool = {3}}, "dependency_pool[0]"},
                 {{.dependency_pool = {1ULL << 31}}, "dependency_pool[0]"},
                 {{.revision = 2}, "revision"}};
    for (size_t i = 0; i < SW_COUNT_OF(cases); i++) {
        sw_ring_config config = cases[i].config;
        sw_contract contract = {0};
        config.struct_size = sizeof config;
        CHECK_REFUSED(sw_contract_for_ring(&config, &contract, &test_error), SW_INVALID_ARGUMENT, cases[i].field);
        CHECK_EQ(contract.abi_version, 0);
    }
}

TEST(kernel_mode_refuses_host_tensor_data_unknown_bits_and_missing_metadata) {
    const uint32_t *given[] = {&(uint32_t){SW_CAPABILITY_HOST_TENSOR_DATA}, &(uint32_t){2}, NULL};
    static const char *const causes[] = {"requires host_tensor_data", "does not know", "missing"};
    for (size_t i = 0; i < SW_COUNT_OF(given); i++) {
        CHECK_OK(sw_capabilities_validate(given[i], SW_RUN_PROGRAM, &test_error));
        CHECK_REFUSED(sw_capabilities_validate(given[i], SW_RUN_KERNEL, &test_error), SW_UNSUPPORTED, causes[i]);
    }
    CHECK_OK(sw_capabilities_validate(&(uint32_t){0}, SW_RUN_KERNEL, &test_error));
}

static sw_status count_and_create(void *context, sw_device **out_device, sw_error *error) {
    ++*(int *)context;
    return sw_sim_create(NULL, out_device, error);
}

TEST(a_contract_is_admitted_before_any_device_is_made) {
    sw_contract good = kernel_contract(SW_SHAPE_GRAPH);
    sw_contract contracts[] = {good, good, good};
    contracts[0].resource_count--;
    contracts[1].resources[2].resource_class = SW_CLASS_PER_RUN;
    for (int i = 0; i < 3; i++) {
        int made = 0;
        sw_device *device = NULL;
        CHECK_EQ(sw_device_open(&contracts[i], SW_RUN_KERNEL, count_and_create, &made, &device, &test_error),
                 i < 2 ? SW_INVALID_ARGUMENT : SW_OK);
        CHECK_EQ(made, i == 2);
        sw_device_release(device);
    }
}
