/* Reads typed values from an indexed JSON text. */
#include "formats/text/json.h"

#include <stdio.h>

#include "base/checked.h"
#include "base/suggest.h"
#include "formats/text/number.h"

enum { PATH_BYTES = 256, WORD_BYTES = 96, LIST_BYTES = 512 };

sw_text sw_json_text(const sw_json *json, sw_json_node node) {
    sw_json_token token = json->tokens.items[node];
    if ((token.extent & SW_JSON_ESCAPED) != 0) {
        return json->escaped.items[token.extent & ~SW_JSON_ESCAPED];
    }
    const char *start = json->text.data + token.position;
    return (sw_text){start + (*start == '"'), token.extent};
}

sw_json_node sw_json_find(const sw_json *json, sw_json_node object, const char *key) {
    SW_JSON_FOR_KEYS(json, node, object) {
        if (sw_text_is(sw_json_text(json, node), key)) {
            return node + 1;
        }
    }
    return SW_JSON_ABSENT;
}

/* Such as ".tasks[3].args[0]". A key has the path of its object. */
static void find_path(const sw_json *json, sw_json_node target, char path[PATH_BYTES]) {
    size_t length = 0;
    path[0] = '\0';
    for (sw_json_node node = SW_JSON_ROOT; node != target && length < PATH_BYTES;) {
        size_t keyed = sw_json_type_of(json, node) == SW_JSON_OBJECT;
        sw_json_node member = node + 1;
        uint32_t index = 0;
        for (; sw_json_skip(json, member + (sw_json_node)keyed) <= target; index++) {
            member = sw_json_skip(json, member + (sw_json_node)keyed);
        }
        if (keyed && member == target) {
            return;
        }
        length +=
            (size_t)(keyed ? snprintf(path + length, PATH_BYTES - length, ".%.*s", SW_SHOWN(sw_json_text(json, member)))
                           : snprintf(path + length, PATH_BYTES - length, "[%u]", index));
        node = member + (sw_json_node)keyed;
    }
}

sw_status sw_json_blame(const sw_json *json, sw_json_node node, sw_status status) {
    if (status == SW_OK || status == SW_OUT_OF_MEMORY) {
        return status;
    }
    char path[PATH_BYTES];
    find_path(json, node, path);
    sw_text_place place = sw_text_locate(json->text, json->tokens.items[node].position);
    if (path[0] != '\0') {
        sw_error_prefix(json->error, "line %zu, column %zu (%s)", place.line, place.column, path + (path[0] == '.'));
    } else {
        sw_error_prefix(json->error, "line %zu, column %zu", place.line, place.column);
    }
    return status;
}

sw_status sw_json_expect(const sw_json *json, sw_json_node node, sw_json_type type) {
    static const char *const names[] = {"null", "true or false", "a number", "a string", "an array", "an object"};
    sw_json_type found = sw_json_type_of(json, node);
    return found == type
               ? SW_OK
               : sw_json_fail(json, node, SW_INVALID_ARGUMENT, "expected %s, not %s", names[type], names[found]);
}

static size_t find_word(sw_text text, const char *const *words, size_t count) {
    size_t index = 0;
    while (index < count && !(text.bytes > 0 && text.data[0] == words[index][0] && sw_text_is(text, words[index]))) {
        index++;
    }
    return index;
}

static sw_status refuse_word(const sw_json *json, sw_json_node node, const char *what, const char *const *words,
                             size_t count) {
    char typed[WORD_BYTES];
    (void)snprintf(typed, sizeof typed, "%.*s", SW_SHOWN(sw_json_text(json, node)));
    sw_near_name suggestion = {.typed = typed};
    char list[LIST_BYTES] = "";
    for (size_t i = 0; i < count; i++) {
        sw_near_name_offer(&suggestion, words[i]);
        size_t length = strlen(list);
        (void)snprintf(list + length, sizeof list - length, "%s%s", i == 0 ? "; expected one of " : ", ", words[i]);
    }
    return sw_json_fail(json, node, SW_INVALID_ARGUMENT, "unknown %s \"%s\"%s", what, typed,
                        suggestion.best != NULL ? sw_near_name_text(&suggestion) : list);
}

sw_status sw_json_members(const sw_json *json, sw_json_node object, const sw_json_schema *schema,
                          sw_json_node *out_values) {
    memset(out_values, 0, schema->count * sizeof *out_values);
    SW_TRY(sw_json_expect(json, object, SW_JSON_OBJECT));
    uint64_t seen = 0;
    SW_JSON_FOR_KEYS(json, key, object) {
        size_t index = find_word(sw_json_text(json, key), schema->keys, schema->count);
        if (index == schema->count) {
            if (schema->allows_others) {
                continue;
            }
            return refuse_word(json, key, "key", schema->keys, schema->count);
        }
        if ((seen >> index & 1) != 0) {
            return sw_json_fail(json, key, SW_INVALID_ARGUMENT, "duplicate key \"%s\"", schema->keys[index]);
        }
        seen |= 1ULL << index;
        out_values[index] = sw_json_type_of(json, key + 1) == SW_JSON_NULL ? SW_JSON_ABSENT : key + 1;
    }
    for (size_t index = 0; index < schema->required; index++) {
        if (out_values[index] == SW_JSON_ABSENT) {
            return sw_json_fail(json, object, SW_INVALID_ARGUMENT, "\"%s\" is missing", schema->keys[index]);
        }
    }
    return SW_OK;
}

sw_status sw_json_count(const sw_json *json, sw_json_node array, uint32_t *out_count) {
    if (array != SW_JSON_ABSENT) {
        SW_TRY(sw_json_expect(json, array, SW_JSON_ARRAY));
        *out_count = 0;
        SW_JSON_FOR_ITEMS(json, item, array) {
            ++*out_count;
        }
    }
    return SW_OK;
}

sw_status sw_json_bool(const sw_json *json, sw_json_node node, bool *out_value) {
    if (node != SW_JSON_ABSENT) {
        SW_TRY(sw_json_expect(json, node, SW_JSON_BOOLEAN));
        *out_value = json->tokens.items[node].extent != 0;
    }
    return SW_OK;
}

static sw_status read_integer(const sw_json *json, sw_json_node node, sw_integer *out_integer) {
    sw_text text = sw_json_text(json, node);
    if (sw_json_type_of(json, node) == SW_JSON_STRING) {
        return sw_json_blame(json, node, sw_read_cell_integer(text, out_integer, json->error));
    }
    SW_TRY(sw_json_expect(json, node, SW_JSON_NUMBER));
    return sw_json_blame(json, node, sw_read_integer(text, out_integer, json->error));
}

static sw_status read_unsigned(const sw_json *json, sw_json_node node, uint64_t largest, uint64_t *out_value) {
    if (node == SW_JSON_ABSENT) {
        return SW_OK;
    }
    sw_integer integer;
    SW_TRY(read_integer(json, node, &integer));
    return sw_json_blame(json, node, sw_integer_unsigned(integer, largest, out_value, json->error));
}

sw_status sw_json_u64(const sw_json *json, sw_json_node node, uint64_t *out_value) {
    return read_unsigned(json, node, UINT64_MAX, out_value);
}

sw_status sw_json_u32(const sw_json *json, sw_json_node node, uint32_t *out_value) {
    uint64_t value = *out_value;
    SW_TRY(read_unsigned(json, node, UINT32_MAX, &value));
    *out_value = (uint32_t)value;
    return SW_OK;
}

sw_status sw_json_signed(const sw_json *json, sw_json_node node, int64_t largest, int64_t *out_value) {
    if (node == SW_JSON_ABSENT) {
        return SW_OK;
    }
    sw_integer integer;
    SW_TRY(read_integer(json, node, &integer));
    return sw_json_blame(json, node, sw_integer_signed(integer, largest, out_value, json->error));
}

sw_status sw_json_string(const sw_json *json, sw_json_node node, sw_pool *pool, const char **out_string) {
    if (node == SW_JSON_ABSENT) {
        return SW_OK;
    }
    SW_TRY(sw_json_expect(json, node, SW_JSON_STRING));
    sw_text text = sw_json_text(json, node);
    if (memchr(text.data, '\0', text.bytes) != NULL) {
        return sw_json_fail(json, node, SW_INVALID_ARGUMENT, "a string may not hold \\u0000");
    }
    *out_string = sw_pool_text(pool, text.data, text.bytes);
    return *out_string != NULL ? SW_OK : sw_fail_memory(json->error);
}

sw_status sw_json_choice(const sw_json *json, sw_json_node node, const char *const *words, size_t count,
                         size_t *out_index) {
    if (node == SW_JSON_ABSENT) {
        return SW_OK;
    }
    SW_TRY(sw_json_expect(json, node, SW_JSON_STRING));
    size_t index = find_word(sw_json_text(json, node), words, count);
    if (index == count) {
        return refuse_word(json, node, "value", words, count);
    }
    *out_index = index;
    return SW_OK;
}
