/* How far a buffer is from its recorded bytes. */
#include <float.h>
#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "workload/golden/golden.h"

typedef enum number_kind { UNSIGNED, SIGNED, BINARY_FLOAT, BRAIN_FLOAT } number_kind;

typedef struct number_type {
    const char *names[3];
    uint32_t bytes;
    number_kind kind;
} number_type;

/* Any other type is compared as the first. */
static const number_type types[] = {{{"uint8", "u8", "bool"}, 1, UNSIGNED},
                                    {{"float", "f32", "float32"}, 4, BINARY_FLOAT},
                                    {{"double", "f64", "float64"}, 8, BINARY_FLOAT},
                                    {{"half", "f16", "float16"}, 2, BINARY_FLOAT},
                                    {{"bfloat16", "bf16"}, 2, BRAIN_FLOAT},
                                    {{"int8", "i8"}, 1, SIGNED},
                                    {{"int16", "i16"}, 2, SIGNED},
                                    {{"int32", "i32"}, 4, SIGNED},
                                    {{"int64", "i64"}, 8, SIGNED},
                                    {{"uint16", "u16"}, 2, UNSIGNED},
                                    {{"uint32", "u32"}, 4, UNSIGNED},
                                    {{"uint64", "u64"}, 8, UNSIGNED}};

static const number_type *type_of(const sw_golden *golden, const sw_buffer *buffer) {
    const char *name = buffer->dtype != NULL ? buffer->dtype : golden->untyped_as_floats ? "float" : "";
    for (const number_type *type = types; type < types + SW_COUNT_OF(types); type++) {
        for (size_t i = 0; i < SW_COUNT_OF(type->names); i++) {
            if (type->names[i] != NULL && strcasecmp(name, type->names[i]) == 0 && buffer->bytes % type->bytes == 0) {
                return type;
            }
        }
    }
    return types;
}

static double half_value(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31);
    double fraction = (double)(bits & 1023);
    double value = exponent == 0 ? ldexp(fraction, -24) : ldexp(fraction + 1024, exponent - 25);
    if (exponent == 31) {
        value = fraction == 0 ? INFINITY : NAN;
    }
    return bits >> 15 ? -value : value;
}

/* A long double holds every 64-bit integer, so that two which differ have a distance. */
static long double value_of(const number_type *type, const uint8_t *bytes) {
    union {
        uint64_t bits;
        double f64;
        float f32;
    } read = {0};
    memcpy(&read, bytes, type->bytes);
    uint64_t sign = 1ULL << (type->bytes * 8 - 1);
    switch (type->kind) {
    case UNSIGNED:
        return (long double)read.bits;
    case SIGNED:
        return (long double)(int64_t)((read.bits ^ sign) - sign);
    case BRAIN_FLOAT:
        read.bits <<= 16;
        return read.f32;
    default:
        return type->bytes == 8 ? read.f64 : type->bytes == 4 ? read.f32 : half_value(read.bits);
    }
}

/* NULL when memory runs out. */
static sw_golden_output *output_named(sw_golden *golden, const char *name) {
    sw_pool *pool = &golden->pool;
    uint32_t index = sw_table_find_name(&golden->output_indices, name);
    if (index == SW_NONE) {
        sw_golden_output output = {sw_pool_text(pool, name, strlen(name))};
        if (output.name != NULL && SW_PUSH(pool, &golden->outputs, output)) {
            index = sw_table_add_name(pool, &golden->output_indices, output.name, (uint32_t)golden->outputs.count - 1);
        }
    }
    return index != SW_NONE ? &golden->outputs.items[index] : NULL;
}

/* With enough digits to tell any two values of the type apart. NULL when memory runs out. */
static const char *describe_mismatch(sw_golden *golden, const number_type *type, uint64_t index, long double got,
                                     long double wanted, const char *where) {
    int digits = type->kind < BINARY_FLOAT ? 20 : type->bytes == sizeof(double) ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG;
    return sw_pool_format(&golden->pool, "%s %" PRIu64 " is %.*Lg, not %.*Lg, in %s%s%s",
                          type == types ? "byte" : "element", index, digits, got, digits, wanted, where,
                          golden->data_set != NULL ? " on " : "", golden->data_set != NULL ? golden->data_set : "");
}

sw_status sw_golden_compare(sw_golden *golden, const sw_buffer *buffer, const void *actual, const void *expected,
                            const char *where, sw_error *error) {
    sw_golden_output *output = output_named(golden, buffer->name);
    if (output == NULL || actual == NULL) {
        return output != NULL ? SW_OK : sw_fail_memory(error);
    }
    output->checksum = XXH3_64bits_withSeed(actual, buffer->bytes, output->checksum);
    const number_type *type = type_of(golden, buffer);
    for (uint64_t at = 0; at < buffer->bytes; at += type->bytes) {
        if (memcmp((const uint8_t *)actual + at, (const uint8_t *)expected + at, type->bytes) == 0) {
            continue;
        }
        long double got = value_of(type, (const uint8_t *)actual + at);
        long double wanted = value_of(type, (const uint8_t *)expected + at);
        if (isnan(got) && isnan(wanted)) {
            continue;
        }
        double distance = isfinite(got) && isfinite(wanted) ? (double)fabsl(got - wanted) : INFINITY;
        output->max_abs_error = fmax(output->max_abs_error, distance);
        bool near = type->kind >= BINARY_FLOAT && isfinite(distance) &&
                    distance <= golden->request.atol + golden->request.rtol * fabs((double)wanted);
        if (!near && output->mismatch == NULL) {
            output->mismatch = describe_mismatch(golden, type, at / type->bytes, got, wanted, where);
            if (output->mismatch == NULL) {
                return sw_fail_memory(error);
            }
        }
    }
    return SW_OK;
}

sw_status sw_golden_mismatch(sw_golden *golden, const char *name, const char *how, sw_error *error) {
    sw_golden_output *output = output_named(golden, name);
    if (output == NULL) {
        return sw_fail_memory(error);
    }
    output->max_abs_error = INFINITY;
    output->mismatch = output->mismatch != NULL ? output->mismatch : how;
    return SW_OK;
}

bool sw_golden_all_match(const sw_golden *golden) {
    bool matches = golden->info.failure == NULL;
    for (size_t i = 0; i < golden->outputs.count; i++) {
        matches = matches && golden->outputs.items[i].mismatch == NULL;
    }
    return matches;
}
