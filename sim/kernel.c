/* Plain C functions as kernels: a signature becomes the types of a call. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "sim/call.h"

/* A struct's members lie on the stack of a worker, and a GPU takes no more than 32 KiB either. */
enum { DEEPEST_STRUCT = 16, MOST_PARAMETER_BYTES = 65536 };

typedef struct native_kernel {
    sw_pool pool;
    sw_sim_caller caller;
} native_kernel;

typedef SW_VECTOR(ffi_type *) type_list;

typedef struct parser {
    sw_pool *pool;
    const char *text;
    const char *at;
    sw_error *error;
} parser;

static const struct {
    const char *name;
    ffi_type *type;
} plain_types[] = {{"ptr", &ffi_type_pointer}, {"i8", &ffi_type_sint8},   {"u8", &ffi_type_uint8},
                   {"i16", &ffi_type_sint16},  {"u16", &ffi_type_uint16}, {"i32", &ffi_type_sint32},
                   {"u32", &ffi_type_uint32},  {"i64", &ffi_type_sint64}, {"u64", &ffi_type_uint64},
                   {"f32", &ffi_type_float},   {"f64", &ffi_type_double}};

static bool accept_text(parser *parse, const char *text) {
    while (isspace((unsigned char)*parse->at)) {
        parse->at++;
    }
    bool found = strncmp(parse->at, text, strlen(text)) == 0;
    parse->at += found ? strlen(text) : 0;
    return found;
}

static sw_status expected(const parser *parse, const char *what) {
    return sw_fail(parse->error, SW_INVALID_ARGUMENT, "expected %s at column %td of signature \"%s\"", what,
                   parse->at - parse->text + 1, parse->text);
}

static sw_status parse_list(parser *parse, int depth, type_list *out_types);

static sw_status parse_type(parser *parse, int depth, ffi_type **out_type) {
    for (size_t i = 0; i < SW_COUNT_OF(plain_types); i++) {
        if (accept_text(parse, plain_types[i].name)) {
            *out_type = plain_types[i].type;
            return SW_OK;
        }
    }
    if (depth == DEEPEST_STRUCT || !accept_text(parse, "{")) {
        return expected(parse, depth == DEEPEST_STRUCT ? "structs to nest less deeply" : "a type");
    }
    type_list members = {0};
    SW_TRY(parse_list(parse, depth + 1, &members));
    ffi_type *type;
    if (!SW_PUSH(parse->pool, &members, NULL) || !SW_NEW(parse->pool, type, 1)) {
        return sw_fail_memory(parse->error);
    }
    *type = (ffi_type){.type = FFI_TYPE_STRUCT, .elements = members.items};
    if (ffi_get_struct_offsets(FFI_DEFAULT_ABI, type, NULL) != FFI_OK || type->size > MOST_PARAMETER_BYTES) {
        return expected(parse, "a struct of at most 65536 bytes");
    }
    *out_type = type;
    return SW_OK;
}

/* The parameters at depth 0, and a struct's members below, up to and with the bracket that closes them. */
static sw_status parse_list(parser *parse, int depth, type_list *out_types) {
    size_t bytes = 0;
    do {
        ffi_type *type = NULL;
        SW_TRY(parse_type(parse, depth, &type));
        unsigned long count = 1;
        if (depth > 0 && accept_text(parse, "[")) {
            char *end;
            count = strtoul(parse->at, &end, 10);
            parse->at = end;
            if (count == 0 || count > MOST_PARAMETER_BYTES || !accept_text(parse, "]")) {
                return expected(parse, "a length from 1 to 65536, and \"]\"");
            }
        }
        bytes += count * type->size;
        if (bytes > MOST_PARAMETER_BYTES) {
            return expected(parse, "at most 65536 bytes of parameters");
        }
        while (count-- > 0) {
            if (!SW_PUSH(parse->pool, out_types, type)) {
                return sw_fail_memory(parse->error);
            }
        }
    } while (accept_text(parse, ","));
    return accept_text(parse, depth > 0 ? "}" : ")") ? SW_OK : expected(parse, "a comma or a closing bracket");
}

static sw_status parse_signature(parser *parse, bool *out_reports, type_list *out_types) {
    *out_reports = accept_text(parse, "int");
    if ((!*out_reports && !accept_text(parse, "void")) || !accept_text(parse, "(")) {
        return expected(parse, "\"void(\" or \"int(\"");
    }
    if (!accept_text(parse, ")")) {
        SW_TRY(parse_list(parse, 0, out_types));
    }
    return accept_text(parse, "") && *parse->at == '\0' ? SW_OK : expected(parse, "the end");
}

static sw_param as_param(const ffi_type *type) {
    sw_param param = {SW_PARAM_INTEGER, (uint32_t)type->size};
    if (type->type == FFI_TYPE_POINTER) {
        param.kind = SW_PARAM_POINTER;
    } else if (type->type == FFI_TYPE_STRUCT) {
        param.kind = SW_PARAM_STRUCT;
    } else if (type->type == FFI_TYPE_FLOAT || type->type == FFI_TYPE_DOUBLE) {
        param.kind = SW_PARAM_FLOAT;
    }
    return param;
}

static void release_kernel(void *context) {
    sw_pool_release(&((native_kernel *)context)->pool);
}

static sw_status add_native(sw_device *device, const char *name, native_kernel *native, sw_sim_function *function,
                            const char *signature, sw_error *error) {
    bool reports;
    type_list types = {0};
    SW_TRY(parse_signature(&(parser){&native->pool, signature, signature, error}, &reports, &types));
    SW_TRY(sw_sim_caller_prepare(&native->pool, function, reports, types.items, types.count, &native->caller, error));
    sw_param *params;
    if (!SW_NEW(&native->pool, params, types.count)) {
        return sw_fail_memory(error);
    }
    for (size_t i = 0; i < types.count; i++) {
        params[i] = as_param(types.items[i]);
    }
    sw_kernel kernel = {.struct_size = sizeof kernel,
                        .name = name,
                        .params = params,
                        .param_count = (uint32_t)types.count,
                        .context = native,
                        .release = release_kernel};
    return sw_device_add_kernel(device, &kernel, error);
}

sw_status sw_sim_add_kernel(sw_device *device, const char *name, sw_sim_function *function, const char *signature,
                            sw_error *error) {
    sw_sim *sim;
    SW_TRY(sw_sim_of(device, &sim, error));
    if (name == NULL || function == NULL || signature == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a kernel needs a name, a function and a signature");
    }
    sw_pool pool = sw_pool_make(&sim->allocator);
    native_kernel *native;
    if (!SW_NEW(&pool, native, 1)) {
        return sw_fail_memory(error);
    }
    *native = (native_kernel){.pool = pool};
    sw_status status = add_native(device, name, native, function, signature, error);
    if (status != SW_OK) {
        sw_error_prefix(error, "kernel \"%s\"", name);
        release_kernel(native);
    }
    return status;
}

bool sw_sim_can_call(const sw_kernel *kernel) {
    return kernel->callback != NULL || kernel->release == release_kernel;
}

sw_status sw_sim_call(const sw_kernel *kernel, const sw_kernel_call *call, void **values, sw_error *error) {
    if (kernel->callback != NULL) {
        return kernel->callback(kernel->context, call, error);
    }
    int result = sw_sim_caller_call(&((native_kernel *)kernel->context)->caller, call, values);
    return result == 0 ? SW_OK : sw_fail(error, SW_DEVICE_ERROR, "it returned %d", result);
}
