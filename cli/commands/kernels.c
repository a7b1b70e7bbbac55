#include <string.h>

#include "cli/code.h"
#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "cli/syntax/values.h"
#include "text/json_writer.h"

static void write_figure(sw_json_writer *json, const char *key, uint32_t figure) {
    if (figure == SW_NONE) {
        sw_write_null(json, key);
    } else {
        sw_write_u64(json, key, figure);
    }
}

static void write_extent(sw_json_writer *json, const char *key, const uint32_t extent[3]) {
    if (extent[0] == 0) {
        sw_write_null(json, key);
        return;
    }
    sw_write_array(json, key);
    for (int axis = 0; axis < 3; axis++) {
        sw_write_u64(json, NULL, extent[axis]);
    }
    sw_write_end(json);
}

static void write_bounds(sw_json_writer *json, const sw_launch_bounds *bounds) {
    sw_write_object(json, "bounds");
    write_figure(json, "max_threads", bounds->max_threads != 0 ? bounds->max_threads : SW_NONE);
    write_figure(json, "max_registers", bounds->max_registers != 0 ? bounds->max_registers : SW_NONE);
    write_extent(json, "block", bounds->block);
    write_extent(json, "cluster", bounds->cluster);
    sw_write_bool(json, "needs_cluster", (bounds->flags & SW_BOUNDS_NEEDS_CLUSTER) != 0);
    sw_write_bool(json, "grid_of_clusters", (bounds->flags & SW_BOUNDS_GRID_OF_CLUSTERS) != 0);
    sw_write_end(json);
}

static void write_kernel(sw_json_writer *json, const sw_code_kernel *kernel) {
    sw_write_object(json, NULL);
    sw_write_text(json, "name", kernel->name);
    sw_write_u64(json, "param_bytes", kernel->param_bytes);
    sw_write_array(json, "params");
    for (uint32_t i = 0; i < kernel->param_count; i++) {
        sw_write_object(json, NULL);
        sw_write_u64(json, "offset", kernel->params[i].offset);
        sw_write_u64(json, "bytes", kernel->params[i].bytes);
        sw_write_end(json);
    }
    sw_write_end(json);
    write_figure(json, "registers", kernel->registers);
    write_figure(json, "shared_bytes", kernel->shared_bytes);
    if (kernel->bounds != NULL) {
        write_bounds(json, kernel->bounds);
    }
    sw_write_end(json);
}

static void write_object(sw_json_writer *json, const sw_code_object *object) {
    sw_write_object(json, NULL);
    sw_write_text(json, "kind", sw_code_kind_name(object->kind));
    sw_write_text(json, "arch", object->arch);
    sw_write_text(json, "features", object->features);
    sw_write_text(json, "member", object->member[0] != '\0' ? object->member : NULL);
    sw_write_u64(json, "offset", object->offset);
    sw_write_u64(json, "container", object->container);
    sw_write_bool(json, "leftover", object->leftover);
    sw_write_array(json, "kernels");
    for (uint32_t i = 0; i < object->kernel_count; i++) {
        write_kernel(json, &object->kernels[i]);
    }
    sw_write_end(json);
    sw_write_end(json);
}

static void write_json(const sw_code *code) {
    const sw_code_info *info = sw_code_get_info(code);
    sw_json_writer json = cli_json_writer();
    sw_write_object(&json, NULL);
    cli_write_coverage(&json, info->gap_count, info->reasons, info->reason_count);
    sw_write_array(&json, "code_objects");
    for (uint32_t i = 0; i < info->object_count; i++) {
        write_object(&json, sw_code_get_object(code, i));
    }
    sw_write_end(&json);
    sw_write_end(&json);
}

static cli_figure figure_text(uint32_t figure) {
    return figure == SW_NONE ? (cli_figure){"-"} : cli_grouped(figure);
}

static void print_bounds(const sw_launch_bounds *bounds) {
    const uint32_t *block = bounds->block, *cluster = bounds->cluster;
    if (bounds->max_threads != 0) {
        cli_line("%42sat most %u threads in a block", "", bounds->max_threads);
    }
    if (bounds->max_registers != 0) {
        cli_line("%42sat most %u registers", "", bounds->max_registers);
    }
    if (block[0] != 0) {
        cli_line("%42sblocks of %ux%ux%u threads", "", block[0], block[1], block[2]);
    }
    if (cluster[0] != 0) {
        cli_line("%42sclusters of %ux%ux%u blocks%s", "", cluster[0], cluster[1], cluster[2],
                 (bounds->flags & SW_BOUNDS_GRID_OF_CLUSTERS) != 0 ? ", which the grid counts" : "");
    } else if ((bounds->flags & SW_BOUNDS_NEEDS_CLUSTER) != 0) {
        cli_line("%42sclusters of a size that the launch gives", "");
    }
}

/* The columns have fixed widths, so that a library's hundred thousand rows need not be held to be measured. */
static void print_object(const sw_code_object *object, bool with_params) {
    cli_line("%s %s%s%s at byte %s%s%s%s%s", sw_code_kind_name(object->kind), object->arch,
             object->features[0] != '\0' ? ":" : "", object->features, cli_grouped(object->offset).text,
             object->member[0] != '\0' ? " in " : "", object->member,
             object->leftover ? " (left over from linking)" : "", object->kernel_count == 0 ? ": no kernels" : "");
    if (object->kernel_count > 0) {
        cli_line("  param bytes  registers  shared bytes  kernel");
    }
    for (uint32_t i = 0; i < object->kernel_count; i++) {
        const sw_code_kernel *kernel = &object->kernels[i];
        cli_line("  %11s  %9s  %12s  %s", figure_text(kernel->param_bytes).text, figure_text(kernel->registers).text,
                 figure_text(kernel->shared_bytes).text, kernel->name);
        for (uint32_t j = 0; with_params && j < kernel->param_count; j++) {
            cli_line("%42sparameter %" PRIu32 ": offset %" PRIu32 ", size %" PRIu32, "", j, kernel->params[j].offset,
                     kernel->params[j].bytes);
        }
        if (with_params && kernel->bounds != NULL) {
            print_bounds(kernel->bounds);
        }
    }
    cli_blank_line();
}

static cli_table table_of_totals(cli_call *call, const sw_code *code) {
    uint64_t objects[SW_CODE_HSACO + 1] = {0}, kernels[SW_CODE_HSACO + 1] = {0};
    for (uint32_t i = 0; i < sw_code_get_info(code)->object_count; i++) {
        const sw_code_object *object = sw_code_get_object(code, i);
        objects[object->kind]++;
        kernels[object->kind] += object->kernel_count;
    }
    cli_table table = {.pool = &call->pool, .columns = "lrr"};
    cli_table_row(&table, "kind\tcode objects\tkernels");
    for (sw_code_kind kind = SW_CODE_CUBIN; kind <= SW_CODE_HSACO; kind++) {
        if (objects[kind] > 0) {
            cli_table_cell(&table, "%s", sw_code_kind_name(kind));
            cli_table_number(&table, objects[kind]);
            cli_table_number(&table, kernels[kind]);
        }
    }
    return table;
}

static sw_status print_listing(cli_call *call, const sw_code *code, sw_error *error) {
    const sw_code_info *info = sw_code_get_info(code);
    const cli_table totals = table_of_totals(call, code);
    SW_TRY(cli_table_check(&totals, error));
    for (uint32_t i = 0; i < info->object_count; i++) {
        print_object(sw_code_get_object(code, i), cli_given(call, "kernel"));
    }
    if (info->object_count > 0) {
        SW_TRY(cli_table_print(&totals, error));
    } else {
        cli_line("no GPU code objects%s", info->arch_count > 0 && info->gap_count == 0 ? " match" : "");
    }
    cli_print_coverage(info->gap_count, info->reasons, info->reason_count);
    return SW_OK;
}

/* Says why a filter may have left nothing. */
static void explain_empty(const sw_code_info *info, const sw_code_options *options) {
    char archs[512] = "";
    bool has_arch = options->arch == NULL;
    for (uint32_t i = 0; i < info->arch_count; i++) {
        size_t used = strlen(archs);
        (void)snprintf(archs + used, sizeof archs - used, "%s%s", i > 0 ? ", " : "", info->archs[i]);
        has_arch = has_arch || strcmp(info->archs[i], options->arch) == 0;
    }
    if (!has_arch) {
        cli_message("nothing is for %s; the file has %s", options->arch, archs);
    } else if (options->kernel != NULL) {
        cli_message("no kernel is named \"%s\"; give the whole name, mangled", options->kernel);
    }
}

static void release_code(void *code) {
    sw_code_release(code);
}

static sw_status run(cli_call *call, sw_error *error) {
    sw_code_options options = cli_read_code_options(call);
    options.arch = cli_text(call, "arch", NULL);
    options.kernel = cli_text(call, "kernel", NULL);
    sw_code *code;
    SW_TRY(sw_code_load(call->operands.items[0], &options, &code, error));
    SW_TRY(cli_defer(call, release_code, code, error));
    const sw_code_info *info = sw_code_get_info(code);
    if (info->object_count == 0 && info->arch_count > 0) {
        explain_empty(info, &options);
    }
    if (cli_given(call, "json")) {
        write_json(code);
        return SW_OK;
    }
    return print_listing(call, code, error);
}

static const cli_option options[] = {
    {"arch", CLI_TEXT, "A", "only code for exactly this architecture, such as sm_90a or gfx942"},
    {"kernel", CLI_TEXT, "NAME", "only the kernel of this mangled name, with its parameters and launch bounds"},
    {0}};

const cli_command cli_kernels_command = {
    .name = "kernels",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "list the GPU code objects and kernels in a binary",
    .description = "FILE is a cubin, PTX, fatbin, hsaco or offload bundle, or an object, archive, library or program "
                   "that holds them. No vendor tool or driver is needed. Coverage is partial, with the reason, if "
                   "anything had to be skipped.",
    .options = options,
    .groups = {&cli_code_options, &cli_json_options},
    .examples = {{"kernels libkernels.so", "every kernel, for every architecture"},
                 {"kernels libkernels.so --arch sm_90 --kernel add_one", "one kernel and its parameters"}},
    .run = run};
