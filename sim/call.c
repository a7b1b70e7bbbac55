/* On x86-64 a struct of 9 to 16 bytes goes in two registers, if both are free. Some releases of libffi get that wrong:
 * 3.4.4 copies the whole struct to the first register's place, and from the last integer register that runs on into the
 * first float argument. So each such struct is given to libffi as the two values that the ABI makes of it. */
#include "sim/call.h"

#include "base/checked.h"

#if defined(__x86_64__) && !defined(__ILP32__)
enum { INTEGER_REGISTERS = 6, FLOAT_REGISTERS = 8 };
#else
enum { INTEGER_REGISTERS = 0, FLOAT_REGISTERS = 0 }; /* no struct is split */
#endif

enum { WORD = 8 };

typedef struct free_registers {
    int integers;
    int floats;
} free_registers;

/* Marks the words that hold an integer or a pointer. The others go in float registers. */
static void mark_integers(const ffi_type *type, size_t offset, bool is_integer[2]) {
    if (type->type != FFI_TYPE_STRUCT) {
        is_integer[offset / WORD] |= type->type != FFI_TYPE_FLOAT && type->type != FFI_TYPE_DOUBLE;
        return;
    }
    for (ffi_type *const *member = type->elements; *member != NULL; member++) {
        offset += -offset % (*member)->alignment;
        mark_integers(*member, offset, is_integer);
        offset += (*member)->size;
    }
}

/* Answers how many registers the argument takes: 0 if it goes on the stack. */
static int take_registers(free_registers *left, const ffi_type *type, bool is_integer[2]) {
    if (type->size > 2 * WORD) {
        return 0;
    }
    mark_integers(type, 0, is_integer);
    int words = type->size > WORD ? 2 : 1;
    int integers = is_integer[0] + is_integer[1];
    if (integers > left->integers || words - integers > left->floats) {
        return 0;
    }
    left->integers -= integers;
    left->floats -= words - integers;
    return words;
}

/* A type of exactly that size, so that nothing past the struct is read. NULL when memory runs out. */
static ffi_type *type_of_half(sw_pool *pool, bool is_integer, size_t bytes) {
    if (!is_integer) {
        return bytes == WORD ? &ffi_type_double : &ffi_type_float;
    }
    if (bytes == WORD) {
        return &ffi_type_uint64;
    }
    ffi_type *type;
    if (!SW_NEW(pool, type, 1) || !SW_NEW(pool, type->elements, bytes + 1)) {
        return NULL;
    }
    type->type = FFI_TYPE_STRUCT;
    for (size_t i = 0; i < bytes; i++) {
        type->elements[i] = &ffi_type_uint8;
    }
    return type;
}

sw_status sw_sim_caller_prepare(sw_pool *pool, sw_sim_function *function, bool reports, ffi_type *const *types,
                                size_t count, sw_sim_caller *out_caller, sw_error *error) {
    ffi_type **passed;
    if (!SW_NEW(pool, passed, count + SW_SIM_EXTRA_VALUES) || !SW_NEW(pool, out_caller->in_halves, count)) {
        return sw_fail_memory(error);
    }
    free_registers left = {INTEGER_REGISTERS, FLOAT_REGISTERS};
    unsigned passed_count = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_integer[2] = {false, false};
        out_caller->in_halves[i] = take_registers(&left, types[i], is_integer) == 2;
        if (!out_caller->in_halves[i]) {
            passed[passed_count++] = types[i];
            continue;
        }
        for (size_t half = 0; half < 2; half++) {
            passed[passed_count] = type_of_half(pool, is_integer[half], SW_MIN(types[i]->size - half * WORD, WORD));
            if (passed[passed_count++] == NULL) {
                return sw_fail_memory(error);
            }
        }
    }
    out_caller->function = function;
    ffi_type *result = reports ? &ffi_type_sint : &ffi_type_void;
    if (ffi_prep_cif(&out_caller->interface, FFI_DEFAULT_ABI, passed_count, result, passed) != FFI_OK) {
        return sw_fail(error, SW_UNSUPPORTED, "libffi cannot call a function of its signature");
    }
    return SW_OK;
}

int sw_sim_caller_call(sw_sim_caller *caller, const sw_kernel_call *call, void **values) {
    void **value = values;
    for (uint32_t i = 0; i < call->arg_count; i++) {
        const sw_kernel_arg *arg = &call->args[i];
        *value++ = sw_arg_is_buffer(arg->kind) ? (void *)&arg->address : arg->address;
        if (caller->in_halves[i]) {
            *value++ = (uint8_t *)arg->address + WORD;
        }
    }
    ffi_sarg result = 0;
    ffi_call(&caller->interface, caller->function, &result, values);
    return (int)result;
}
