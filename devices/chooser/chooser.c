/* The table of devices. */
#include "slotwise/chooser.h"

#include <stdio.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/options.h"
#include "slotwise/cuda.h"
#include "slotwise/opencl.h"
#include "slotwise/sim.h"

typedef struct runtime {
    const char *name;
    /* `which` is the text after the colon, or NULL. */
    sw_status (*open)(const char *which, const sw_chooser_options *options, sw_device **out_device, sw_error *error);
    sw_witness_launcher *launcher; /* NULL for a device with SW_DEVICE_HOST_MEMORY */
    /* A runtime has one device of this type, or else a function that lists those that `which` chooses among. */
    const char *type;
    sw_status (*list)(sw_device_visitor *visit, void *context, sw_error *error);
} runtime;

static sw_status open_sim(const char *which, const sw_chooser_options *options, sw_device **out_device,
                          sw_error *error) {
    (void)which;
    const sw_sim_options sim = {sizeof sim, .workers = options->workers, .seed = options->seed,
                                .allocator = options->allocator};
    return sw_sim_create(&sim, out_device, error);
}

static sw_status open_cuda(const char *which, const sw_chooser_options *options, sw_device **out_device,
                           sw_error *error) {
    (void)which;
    const sw_cuda_options cuda = {sizeof cuda, .allocator = options->allocator};
    return sw_cuda_create(&cuda, out_device, error);
}

static sw_status open_opencl(const char *which, const sw_chooser_options *options, sw_device **out_device,
                             sw_error *error) {
    const sw_opencl_options opencl = {sizeof opencl, .choice = which, .allocator = options->allocator};
    return sw_opencl_create(&opencl, out_device, error);
}

static const char *if_known(const char *text) {
    return text[0] != '\0' ? text : NULL;
}

static sw_status list_opencl(sw_device_visitor *visit, void *context, sw_error *error) {
    for (uint32_t index = 0;; index++) {
        sw_opencl_listing found;
        sw_status status = sw_opencl_list(NULL, index, &found, error);
        if (status != SW_OK) {
            return status == SW_NOT_FOUND ? SW_OK : status;
        }
        char name[sizeof "opencl:4294967295"];
        (void)snprintf(name, sizeof name, "opencl:%u", index);
        visit(context, &(sw_listed_device){name, if_known(found.name), found.type, if_known(found.platform),
                                           if_known(found.driver), found.obstacle, found.memory_bytes,
                                           found.largest_allocation});
    }
}

static const runtime runtimes[] = {
    {"sim", open_sim, .type = "cpu"},
    {"cuda", open_cuda, sw_cuda_launch_witness, .type = "gpu"},
    {"opencl", open_opencl, sw_opencl_launch_witness, .list = list_opencl},
};

static const runtime *find_runtime(const char *name) {
    for (size_t i = 0; name != NULL && i < SW_COUNT_OF(runtimes); i++) {
        size_t length = strlen(runtimes[i].name);
        if (strncmp(name, runtimes[i].name, length) == 0 && (name[length] == '\0' || name[length] == ':')) {
            return &runtimes[i];
        }
    }
    return NULL;
}

bool sw_chooser_knows(const char *name) {
    return find_runtime(name) != NULL;
}

static sw_status refuse_name(const char *name, sw_error *error) {
    char names[256] = "";
    for (size_t i = 0; i < SW_COUNT_OF(runtimes); i++) {
        size_t length = strlen(names);
        (void)snprintf(names + length, sizeof names - length, "%s%s%s", i > 0 ? ", " : "", runtimes[i].name,
                       runtimes[i].list != NULL ? "[:WHICH]" : "");
    }
    return sw_fail(error, SW_INVALID_ARGUMENT, "there is no device \"%s\"; there are %s", name != NULL ? name : "",
                   names);
}

sw_status sw_chooser_open(const char *name, const sw_chooser_options *options, sw_device **out_device,
                          sw_witness_launcher **out_launcher, sw_error *error) {
    sw_chooser_options read;
    SW_TRY(SW_READ_STRUCT(sw_chooser_options, options, &read, error));
    const runtime *chosen = find_runtime(name);
    const char *colon = chosen != NULL ? strchr(name, ':') : NULL;
    if (chosen == NULL || (colon != NULL && chosen->list == NULL)) {
        return refuse_name(name, error);
    }
    SW_TRY(chosen->open(colon != NULL ? colon + 1 : NULL, &read, out_device, error));
    if (out_launcher != NULL) {
        *out_launcher = chosen->launcher;
    }
    return SW_OK;
}

static sw_status list_single(const runtime *listed, sw_device_visitor *visit, void *context, sw_error *error) {
    sw_device *device;
    SW_TRY(listed->open(NULL, &(sw_chooser_options){0}, &device, error));
    const sw_device_info *info = sw_device_get_info(device);
    uint64_t largest = info->largest_allocation != 0 ? info->largest_allocation : info->memory_bytes;
    visit(context, &(sw_listed_device){listed->name, if_known(info->name), listed->type,
                                       .memory_bytes = info->memory_bytes, .largest_allocation = largest});
    sw_device_release(device);
    return SW_OK;
}

void sw_chooser_list(sw_device_visitor *visit, void *context) {
    for (const runtime *each = runtimes; visit != NULL && each < runtimes + SW_COUNT_OF(runtimes); each++) {
        sw_error error;
        sw_status status =
            each->list != NULL ? each->list(visit, context, &error) : list_single(each, visit, context, &error);
        if (status != SW_OK) {
            visit(context, &(sw_listed_device){each->name, .obstacle = error.message});
        }
    }
}
