/* Registration refuses the launches that the driver would refuse, by the kernel's own bounds. These run on the
 * double alone, which takes a kernel's .maxnreg for its registers. */
#include <stdio.h>

#include "tests/devices/cuda/loader.h"

static const char kernels[] = ".version 8.0\n.target sm_90\n.address_size 64\n"
                              ".visible .entry bounded() .maxntid 16, 4, 2 { ret; }\n"
                              ".visible .entry exact() .reqntid 32, 4 { ret; }\n"
                              ".visible .entry clustered() .explicitcluster .reqnctapercluster 2, 3 { ret; }\n"
                              ".visible .entry wide() .reqnctapercluster 16 { ret; }\n"
                              ".visible .entry any_cluster() .explicitcluster { ret; }\n";

static cu_module open_with(const char *ptx, size_t bytes) {
    cu_module module;
    loader_open_device(0);
    CHECK_OK(sw_cuda_load_module(loader.device, ptx, bytes, &module, &test_error));
    return module;
}

static void add(sw_cuda_kernel kernel) {
    kernel.struct_size = sizeof kernel;
    CHECK_OK(sw_cuda_add_kernel(loader.device, &kernel, &test_error));
}

static sw_status registers(const char *kernel, const char *grid, const char *block) {
    char text[128];
    (void)snprintf(text, sizeof text, "only kernel %s grid %s block %s", kernel, grid, block);
    return loader_use(test_plan(text));
}

TEST(launch_bounds_and_clusters_come_from_the_driver) {
    cu_module module = open_with(kernels, sizeof kernels - 1);
    add((sw_cuda_kernel){.name = "bounded", .module = module});
    add((sw_cuda_kernel){.name = "clustered", .module = module});
    add((sw_cuda_kernel){.name = "any_cluster", .module = module});
    CHECK_OK(registers("bounded", "1x1x1", "128x1x1"));
    CHECK_REFUSED(registers("bounded", "1x1x1", "129x1x1"), SW_CAPACITY_EXCEEDED, "launch bounds allow 128");
    CHECK_OK(registers("clustered", "4x3x5", "32x1x1"));
    CHECK_REFUSED(registers("clustered", "3x3x1", "32x1x1"), SW_INVALID_ARGUMENT, "grid[0] is 3");
    CHECK_REFUSED(registers("clustered", "2x4x1", "32x1x1"), SW_INVALID_ARGUMENT, "cluster of 3");
    CHECK_REFUSED(registers("any_cluster", "1x1x1", "32x1x1"), SW_INVALID_ARGUMENT, "needs a cluster size");
    loader_close();
}

TEST(a_large_cluster_needs_the_kernel_to_opt_in) {
    cu_module module = open_with(kernels, sizeof kernels - 1);
    add((sw_cuda_kernel){.name = "wide", .module = module});
    CHECK_REFUSED(registers("wide", "16x1x1", "32x1x1"), SW_CAPACITY_EXCEEDED, "opts in");
    cu_function function;
    CU(loader.cu.cuModuleGetFunction(&function, module, "wide"));
    CU(loader.cu.cuFuncSetAttribute(function, SW_CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
    add((sw_cuda_kernel){.name = "opted_in", .function = function});
    CHECK_OK(registers("opted_in", "16x1x1", "32x1x1"));
    loader_close();
}

TEST(a_required_block_is_checked_once_it_is_stated) {
    cu_module module = open_with(kernels, sizeof kernels - 1);
    add((sw_cuda_kernel){.name = "exact", .module = module, .bounds = &(sw_launch_bounds){.block = {32, 4, 1}}});
    CHECK_OK(registers("exact", "1x1x1", "32x4x1"));
    CHECK_REFUSED(registers("exact", "1x1x1", "128x1x1"), SW_INVALID_ARGUMENT, "requires 32x4x1");
    loader_close();
}

TEST(registers_times_threads_must_fit_a_block) {
    static const char hungry[] = ".version 8.0\n.target sm_75\n.address_size 64\n"
                                 ".visible .entry hungry() .maxnreg 128 { ret; }\n";
    cu_module module = open_with(hungry, sizeof hungry - 1);
    add((sw_cuda_kernel){.name = "hungry", .module = module});
    CHECK_OK(registers("hungry", "1x1x1", "512x1x1"));
    CHECK_REFUSED(registers("hungry", "1x1x1", "513x1x1"), SW_CAPACITY_EXCEEDED, "128 registers each");
    loader_close();
}

TEST(static_shared_memory_counts_against_the_gpus) {
    static const char tiled[] = ".version 8.0\n.target sm_75\n.address_size 64\n"
                                ".shared .align 16 .b8 common[1024];\n.extern .shared .align 16 .b8 dynamic[];\n"
                                ".visible .entry tiled() { .shared .u32 count; .shared .align 8 .f64 tile[4095];\n"
                                "mov.u64 a, common; mov.u64 b, dynamic; ret; }\n"
                                ".visible .entry plain() { ret; }\n";
    cu_module module = open_with(tiled, sizeof tiled - 1);
    add((sw_cuda_kernel){.name = "tiled", .module = module});
    add((sw_cuda_kernel){.name = "plain", .module = module});
    /* Of 65,536 bytes, 33,792 are static. The rest is below 48 KiB, and yet has to be allowed. */
    CHECK_OK(registers("tiled", "1x1x1", "1x1x1 shared 31744"));
    loader.args = (sw_launch_args){sizeof loader.args};
    CU(loader.cu.cuGraphDestroy(loader_capture(SW_CU_STREAM_CAPTURE_MODE_GLOBAL)));
    CHECK_REFUSED(registers("tiled", "1x1x1", "1x1x1 shared 31745"), SW_CAPACITY_EXCEEDED, "65537 bytes");
    CHECK_OK(registers("plain", "1x1x1", "1x1x1 shared 65536"));
    loader_close();
}
