/* What a test may set and see in the proxy, through the symbol opencl_proxy_controls. */
#ifndef SW_TESTS_OPENCL_PROXY_CONTROLS_H
#define SW_TESTS_OPENCL_PROXY_CONTROLS_H

#include "tests/devices/cuda/double/controls.h"

typedef struct proxy_controls {
    /* Of these it has the faults, the allocations and the live objects, which count references. A fault is
     * CL_OUT_OF_RESOURCES, and what is already queued goes on running. */
    double_controls counts;
    atomic_long commands;
    /* Lists a GPU before the real devices, which is a driver for OpenCL 1.2 and so has no shared virtual memory. */
    atomic_bool has_old_gpu;
    /* Every event that has ended answers this, if it is not 0. */
    atomic_int event_failure;
    /* For a test that makes a thousand devices on one thread, since even a cached build takes PoCL tens of
     * milliseconds. They all get one context, in which each source is compiled once, whatever the options. */
    atomic_bool reuses_programs;
} proxy_controls;

#endif
