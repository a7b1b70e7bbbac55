/* Reads a device profile. */
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/wrong_files.h"
#include "formats/text/json.h"
#include "slotwise/profile.h"
#include "text/gzip.h"

enum {
    KEY_NAME,
    KEY_RUNTIME,
    KEY_ARCH,
    KEY_MEMORY,
    KEY_SHARED,
    KEY_LARGEST,
    KEY_BLOCK_THREADS,
    KEY_HOST_MEMORY,
    KEY_HOST_THREADS,
    KEY_DRIVER,
    KEY_MEMORY_BASIS, /* these two are for people */
    KEY_SOURCE,
    KEY_COUNT
};
static const char *const keys[KEY_COUNT] = {"name",
                                            "runtime",
                                            "arch",
                                            "memory_bytes",
                                            "max_shared_bytes_per_block",
                                            "largest_allocation",
                                            "max_threads_per_block",
                                            "host_memory_bytes",
                                            "threads",
                                            "driver_version",
                                            "memory_basis",
                                            "source"};
static const sw_json_schema schema = {keys, KEY_COUNT};

sw_status sw_profile_read_driver_version(const char *text, uint32_t *out_version, sw_error *error) {
    if (text == NULL || out_version == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "reading a driver's version needs a text and a place for the result");
    }
    size_t major_digits = strspn(text, "0123456789");
    const char *minor = text + major_digits + (text[major_digits] == '.');
    size_t minor_digits = strspn(minor, "0123456789");
    if (major_digits == 0 || major_digits > 2 || text[0] == '0' || minor_digits > 2 || minor[minor_digits] != '\0') {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "\"%.80s\" is not a CUDA version such as 12.4; nvidia-smi shows it as \"CUDA Version\"", text);
    }
    *out_version = (uint32_t)(1000 * strtoul(text, NULL, 10) + 10 * strtoul(minor, NULL, 10));
    return SW_OK;
}

/* Appends the string to the field, after a comma if it holds something. */
static sw_status append_text(sw_json *json, sw_json_node node, char field[SW_PROFILE_TEXT_BYTES]) {
    const char *whole = "";
    SW_TRY(sw_json_string(json, node, &json->pool, &whole));
    sw_text text = sw_text_trim((sw_text){whole, strlen(whole)});
    size_t used = strlen(field);
    size_t room = SW_PROFILE_TEXT_BYTES - used;
    if (text.bytes >= room ||
        (size_t)snprintf(field + used, room, "%s%.*s", used > 0 ? ", " : "", SW_SHOWN(text)) >= room) {
        return sw_json_fail(json, node, SW_LIMIT_EXCEEDED, "a profile's text may have at most %d bytes",
                            SW_PROFILE_TEXT_BYTES - 1);
    }
    return SW_OK;
}

static sw_status read_runtimes(sw_json *json, sw_json_node node, char field[SW_PROFILE_TEXT_BYTES]) {
    if (node == SW_JSON_ABSENT || sw_json_type_of(json, node) != SW_JSON_ARRAY) {
        return append_text(json, node, field);
    }
    SW_JSON_FOR_ITEMS(json, item, node) {
        SW_TRY(append_text(json, item, field));
    }
    return SW_OK;
}

/* As a string or a number, in which 12.10 is not 12.1. */
static sw_status read_driver(sw_json *json, sw_json_node node, uint32_t *out_version) {
    if (node == SW_JSON_ABSENT) {
        return SW_OK;
    }
    if (sw_json_type_of(json, node) != SW_JSON_NUMBER) {
        SW_TRY(sw_json_expect(json, node, SW_JSON_STRING));
    }
    sw_text written = sw_text_trim(sw_json_text(json, node));
    char text[32];
    (void)snprintf(text, sizeof text, "%.*s", SW_SHOWN(written));
    return sw_json_blame(json, node, sw_profile_read_driver_version(text, out_version, json->error));
}

static sw_status read_members(sw_json *json, sw_profile *profile) {
    sw_json_node values[KEY_COUNT];
    SW_TRY(sw_json_members(json, SW_JSON_ROOT, &schema, values));
    SW_TRY(append_text(json, values[KEY_NAME], profile->name));
    SW_TRY(append_text(json, values[KEY_ARCH], profile->arch));
    SW_TRY(read_runtimes(json, values[KEY_RUNTIME], profile->runtimes));
    SW_TRY(sw_json_u64(json, values[KEY_MEMORY], &profile->memory_bytes));
    SW_TRY(sw_json_u64(json, values[KEY_SHARED], &profile->shared_bytes));
    SW_TRY(sw_json_u64(json, values[KEY_LARGEST], &profile->largest_allocation));
    SW_TRY(sw_json_u64(json, values[KEY_BLOCK_THREADS], &profile->block_threads));
    SW_TRY(sw_json_u64(json, values[KEY_HOST_MEMORY], &profile->host_memory_bytes));
    SW_TRY(sw_json_u64(json, values[KEY_HOST_THREADS], &profile->host_threads));
    return read_driver(json, values[KEY_DRIVER], &profile->driver_version);
}

static sw_status read_profile(sw_json *json, sw_profile *profile) {
    SW_TRY(sw_gunzip(&json->pool, &json->text, json->error));
    SW_TRY(sw_decode_text(&json->pool, &json->text, json->error));
    if (!sw_text_starts_with(sw_text_trim(json->text), "{")) {
        return sw_refuse_wrong_file(json->text, "not a device profile, which is one JSON object and has no comments",
                                    SW_INVALID_ARGUMENT, json->error);
    }
    SW_TRY(sw_json_parse(json));
    return read_members(json, profile);
}

sw_status sw_profile_load_memory(const void *data, size_t bytes, const sw_allocator *allocator, sw_profile *out_profile,
                                 sw_error *error) {
    if ((data == NULL && bytes > 0) || out_profile == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "reading a profile needs data and a place for the result");
    }
    sw_json json = {.text = {data != NULL ? data : "", bytes}, .pool = sw_pool_make(allocator), .error = error};
    sw_profile profile = sw_profile_unknown();
    sw_status status = read_profile(&json, &profile);
    sw_pool_release(&json.pool);
    if (status == SW_OK) {
        *out_profile = profile;
    }
    return status;
}

sw_status sw_profile_load(const char *path, sw_profile *out_profile, sw_error *error) {
    if (path == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "reading a profile needs a path");
    }
    sw_file file;
    SW_TRY(sw_file_open_head(path, NULL, &file, error));
    sw_status status =
        sw_may_hold_text((sw_text){(const char *)file.data, file.bytes}) ? sw_file_read_rest(&file, error) : SW_OK;
    if (status == SW_OK &&
        (status = sw_profile_load_memory(file.data, file.bytes, NULL, out_profile, error)) != SW_OK) {
        sw_error_prefix(error, "%s", path);
    }
    sw_file_close(&file);
    if (status == SW_OK && out_profile->name[0] == '\0') {
        const char *slash = strrchr(path, '/');
        (void)snprintf(out_profile->name, sizeof out_profile->name, "%s", slash != NULL ? slash + 1 : path);
    }
    return status;
}
