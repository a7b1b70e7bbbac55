#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "cli/golden/golden.h"
#include "cli/json.h"
#include "cli/table.h"
#include "cli/terminal.h"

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

static const number_type *type_of(const cli_golden *golden, const sw_buffer *buffer) {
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

static double value_of(const number_type *type, const uint8_t *bytes) {
    union {
        uint64_t bits;
        double f64;
        float f32;
    } read = {0};
    memcpy(&read, bytes, type->bytes);
    uint64_t sign = 1ULL << (type->bytes * 8 - 1);
    switch (type->kind) {
    case UNSIGNED:
        return (double)read.bits;
    case SIGNED:
        return (double)(int64_t)((read.bits ^ sign) - sign);
    case BRAIN_FLOAT:
        read.bits <<= 16;
        return read.f32;
    default:
        return type->bytes == 8 ? read.f64 : type->bytes == 4 ? read.f32 : half_value(read.bits);
    }
}

static cli_golden_output *output_named(cli_golden *golden, const char *name) {
    for (size_t i = 0; i < golden->outputs.count; i++) {
        if (strcmp(golden->outputs.items[i].name, name) == 0) {
            return &golden->outputs.items[i];
        }
    }
    cli_golden_output output = {sw_pool_text(&golden->call->pool, name, strlen(name))};
    bool added = output.name != NULL && SW_PUSH(&golden->call->pool, &golden->outputs, output);
    return added ? &golden->outputs.items[golden->outputs.count - 1] : NULL;
}

sw_status cli_golden_compare(cli_golden *golden, const sw_buffer *buffer, const void *actual, const void *expected,
                             const char *where, sw_error *error) {
    cli_golden_output *output = output_named(golden, buffer->name);
    if (output == NULL || actual == NULL) {
        return output != NULL ? SW_OK : sw_fail_memory(error);
    }
    output->checksum = XXH3_64bits_withSeed(actual, buffer->bytes, output->checksum);
    const number_type *type = type_of(golden, buffer);
    for (uint64_t at = 0; at < buffer->bytes; at += type->bytes) {
        if (memcmp((const uint8_t *)actual + at, (const uint8_t *)expected + at, type->bytes) == 0) {
            continue;
        }
        double got = value_of(type, (const uint8_t *)actual + at);
        double wanted = value_of(type, (const uint8_t *)expected + at);
        if (isnan(got) && isnan(wanted)) {
            continue;
        }
        double distance = isfinite(got) && isfinite(wanted) ? fabs(got - wanted) : INFINITY;
        output->max_abs_error = fmax(output->max_abs_error, distance);
        bool near =
            type->kind >= BINARY_FLOAT && isfinite(distance) && distance <= golden->atol + golden->rtol * fabs(wanted);
        if (!near && output->mismatch == NULL) {
            output->mismatch = sw_pool_format(&golden->call->pool, "%s %" PRIu64 " is %.9g, not %.9g, in %s%s%s",
                                              type == types ? "byte" : "element", at / type->bytes, got, wanted, where,
                                              golden->data_set != NULL ? " on " : "",
                                              golden->data_set != NULL ? golden->data_set : "");
            if (output->mismatch == NULL) {
                return sw_fail_memory(error);
            }
        }
    }
    return SW_OK;
}

sw_status cli_golden_mismatch(cli_golden *golden, const char *name, const char *how, sw_error *error) {
    cli_golden_output *output = output_named(golden, name);
    if (output == NULL) {
        return sw_fail_memory(error);
    }
    output->max_abs_error = INFINITY;
    output->mismatch = output->mismatch != NULL ? output->mismatch : how;
    return SW_OK;
}

bool cli_golden_passed(const cli_golden *golden) {
    bool passed = golden->failure == NULL;
    for (size_t i = 0; i < golden->outputs.count; i++) {
        passed = passed && golden->outputs.items[i].mismatch == NULL;
    }
    return passed;
}

void cli_golden_print_json(const cli_golden *golden) {
    cli_json json = {0};
    cli_json_object(&json, NULL);
    cli_json_bool(&json, "ok", cli_golden_passed(golden));
    if (golden->failure != NULL) {
        cli_json_text(&json, "error", golden->failure);
    }
    cli_json_array(&json, "outputs");
    for (size_t i = 0; i < golden->outputs.count; i++) {
        const cli_golden_output *output = &golden->outputs.items[i];
        cli_json_object(&json, NULL);
        cli_json_text(&json, "name", output->name);
        cli_json_real(&json, "max_abs_error", output->max_abs_error);
        char checksum[sizeof "0123456789abcdef"];
        (void)snprintf(checksum, sizeof checksum, "%016" PRIx64, output->checksum);
        cli_json_text(&json, "checksum", checksum);
        cli_json_bool(&json, "ok", output->mismatch == NULL);
        cli_json_end(&json);
    }
    cli_json_end(&json);
    cli_json_end(&json);
}

static sw_status print_table(const cli_golden *golden, sw_error *error) {
    cli_table table = {.pool = &golden->call->pool, .columns = "lrl"};
    cli_table_row(&table, "output\tmax abs error\tresult");
    for (size_t i = 0; i < golden->outputs.count; i++) {
        const cli_golden_output *output = &golden->outputs.items[i];
        cli_table_cell(&table, "%s", output->name);
        cli_table_cell(&table, "%.3g", output->max_abs_error);
        cli_table_cell(&table, "%s", output->mismatch == NULL ? "ok" : "differs");
    }
    SW_TRY(cli_table_print(&table, error));
    cli_blank_line();
    cli_line("%s", cli_golden_passed(golden) ? "ok" : "failed");
    return SW_OK;
}

sw_status cli_golden_report(cli_golden *golden, sw_error *error) {
    golden->call->answer_is_no = !cli_golden_passed(golden);
    if (golden->failure != NULL) {
        cli_message("%s", golden->failure);
    }
    for (size_t i = 0; i < golden->outputs.count; i++) {
        if (golden->outputs.items[i].mismatch != NULL) {
            cli_message("output \"%s\": %s", golden->outputs.items[i].name, golden->outputs.items[i].mismatch);
        }
    }
    if (!cli_given(golden->call, "json")) {
        return print_table(golden, error);
    }
    cli_golden_print_json(golden);
    return SW_OK;
}
