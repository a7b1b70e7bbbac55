/* Profiles of this machine and of an open device. */
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "admission/code/span.h"
#include "slotwise/profile.h"

/* Empty if the file cannot be read. */
static sw_span read_start(const char *path, uint8_t *buffer, size_t capacity) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return (sw_span){buffer, 0};
    }
    ssize_t got = read(descriptor, buffer, capacity);
    close(descriptor);
    return (sw_span){buffer, got > 0 ? (size_t)got : 0};
}

/* A group without a limit says "max", or in version 1 a number of 19 digits. */
static uint64_t read_limit(const char *path) {
    uint8_t buffer[32];
    sw_span text = sw_span_until(read_start(path, buffer, sizeof buffer), '\n');
    uint64_t limit;
    return text.bytes > 0 && sw_span_decimal(text, &limit) == text.bytes ? limit : SW_UNKNOWN;
}

/* The lowest limit of this process's control group and those above it. */
static uint64_t group_memory_limit(void) {
    uint8_t buffer[PATH_MAX];
    sw_span groups = read_start("/proc/self/cgroup", buffer, sizeof buffer);
    sw_span group = sw_span_until(sw_span_from(groups, sw_span_find(groups, SW_SPAN_OF("0::/")) + 3), '\n');
    uint64_t lowest = read_limit("/sys/fs/cgroup/memory/memory.limit_in_bytes");
    for (size_t end = 0; end <= group.bytes; end++) {
        if (end == group.bytes || group.data[end] == '/') {
            char path[PATH_MAX + 32];
            (void)snprintf(path, sizeof path, "/sys/fs/cgroup%.*s/memory.max", (int)end, group.data);
            uint64_t limit = read_limit(path);
            lowest = SW_MIN(lowest, limit);
        }
    }
    return lowest;
}

static sw_profile with_this_host(void) {
    sw_profile profile = sw_profile_unknown();
    long pages = sysconf(_SC_PHYS_PAGES);
    uint64_t physical = pages > 0 ? (uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE) : SW_UNKNOWN;
    uint64_t allowed = group_memory_limit();
    profile.host_memory_bytes = SW_MIN(physical, allowed);
    cpu_set_t processors;
    if (sched_getaffinity(0, sizeof processors, &processors) == 0) {
        profile.host_threads = (uint64_t)CPU_COUNT(&processors);
    }
    return profile;
}

static void set_text(char field[SW_PROFILE_TEXT_BYTES], const char *text) {
    (void)snprintf(field, SW_PROFILE_TEXT_BYTES, "%.*s", SW_PROFILE_TEXT_BYTES - 1, text);
}

sw_profile sw_profile_of_host(void) {
    sw_profile profile = with_this_host();
    struct utsname system;
    set_text(profile.name, "host");
    set_text(profile.arch, uname(&system) == 0 ? system.machine : "");
    set_text(profile.runtimes, "sim");
    profile.memory_bytes = profile.host_memory_bytes;
    profile.largest_allocation = profile.host_memory_bytes;
    return profile;
}

static uint64_t stated(uint64_t limit) {
    return limit != 0 ? limit : SW_UNKNOWN;
}

sw_profile sw_profile_of_device(const sw_device *device) {
    const sw_device_info *info = sw_device_get_info(device);
    sw_profile profile = with_this_host();
    set_text(profile.name, info->name);
    set_text(profile.arch, info->arch);
    set_text(profile.runtimes, info->runtime);
    profile.memory_bytes = stated(info->memory_bytes);
    profile.largest_allocation = info->largest_allocation != 0 ? info->largest_allocation : profile.memory_bytes;
    profile.shared_bytes = stated(info->shared_bytes);
    profile.block_threads = stated(info->threads);
    profile.driver_version = info->driver_version;
    return profile;
}
