/* A JSON text, and an index of it that one streaming pass makes: 8 bytes for each key and value, and no copy of any.
 * Members may then be read in whatever order the builder needs, and every message can give a line and a column. */
#ifndef SW_FORMATS_TEXT_JSON_H
#define SW_FORMATS_TEXT_JSON_H

#include "base/text.h"

/* A key or a value. The root is never a member, so its number also stands for a member that is not there. */
typedef uint32_t sw_json_node;
enum { SW_JSON_ROOT = 0, SW_JSON_ABSENT = 0 };

typedef enum sw_json_type {
    SW_JSON_NULL,
    SW_JSON_BOOLEAN,
    SW_JSON_NUMBER,
    SW_JSON_STRING,
    SW_JSON_ARRAY,
    SW_JSON_OBJECT
} sw_json_type;

typedef struct sw_json_token {
    uint32_t position;
    uint32_t extent; /* an array's or object's: the node after its last; otherwise the length, or an escaped string */
} sw_json_token;

/* Marks an extent as an index into `escaped`. */
#define SW_JSON_ESCAPED (1U << 31)

typedef struct sw_json {
    sw_text text;
    sw_pool pool;
    SW_VECTOR(sw_json_token) tokens;
    SW_VECTOR(sw_text) escaped;
    sw_error *error; /* for every function below */
} sw_json;

/* Indexes `json->text`. The caller sets that, the pool and `error`, and releases the pool. */
SW_MUST_USE sw_status sw_json_parse(sw_json *json);

static inline sw_json_type sw_json_type_of(const sw_json *json, sw_json_node node) {
    switch (json->text.data[json->tokens.items[node].position]) {
    case '"':
        return SW_JSON_STRING;
    case '{':
        return SW_JSON_OBJECT;
    case '[':
        return SW_JSON_ARRAY;
    case 't':
    case 'f':
        return SW_JSON_BOOLEAN;
    case 'n':
        return SW_JSON_NULL;
    default:
        return SW_JSON_NUMBER;
    }
}

/* The node that follows this one and all it holds. */
static inline sw_json_node sw_json_skip(const sw_json *json, sw_json_node node) {
    return sw_json_type_of(json, node) >= SW_JSON_ARRAY ? json->tokens.items[node].extent : node + 1;
}

/* Both visit nothing if the array or object is absent. A key's value is `key + 1`. */
#define SW_JSON_FOR_ITEMS(json, item, array)                                                                           \
    for (sw_json_node item = (array) + 1; (array) != SW_JSON_ABSENT && (item) < (json)->tokens.items[array].extent;    \
         (item) = sw_json_skip(json, item))
#define SW_JSON_FOR_KEYS(json, key, object)                                                                            \
    for (sw_json_node key = (object) + 1; (key) < (json)->tokens.items[object].extent;                                 \
         (key) = sw_json_skip(json, (key) + 1))

/* A string's content, or a number as it is written. */
sw_text sw_json_text(const sw_json *json, sw_json_node node);
/* The value of an object's key, or SW_JSON_ABSENT. */
sw_json_node sw_json_find(const sw_json *json, sw_json_node object, const char *key);

/* Puts the node's line, column and path before the message, unless `status` is SW_OK; answers `status`. */
sw_status sw_json_blame(const sw_json *json, sw_json_node node, sw_status status);
#define sw_json_fail(json, node, status, ...)                                                                          \
    ((void)sw_json_blame(json, node, sw_fail((json)->error, status, __VA_ARGS__)), (status))

SW_MUST_USE sw_status sw_json_expect(const sw_json *json, sw_json_node node, sw_json_type type);

typedef struct sw_json_schema {
    const char *const *keys;
    size_t count;
    size_t required; /* how many of the first keys */
    bool allows_others;
} sw_json_schema;

/* Finds the value of each of the schema's keys; null counts as absent. Refuses a key that is missing, given twice or
 * unknown. */
SW_MUST_USE sw_status sw_json_members(const sw_json *json, sw_json_node object, const sw_json_schema *schema,
                                      sw_json_node *out_values);

/* These leave their result as it is if the node is absent. An integer may be in quotes, as JavaScript needs for large
 * ones. */
SW_MUST_USE sw_status sw_json_count(const sw_json *json, sw_json_node array, uint32_t *out_count);
SW_MUST_USE sw_status sw_json_bool(const sw_json *json, sw_json_node node, bool *out_value);
SW_MUST_USE sw_status sw_json_u64(const sw_json *json, sw_json_node node, uint64_t *out_value);
SW_MUST_USE sw_status sw_json_u32(const sw_json *json, sw_json_node node, uint32_t *out_value);
SW_MUST_USE sw_status sw_json_signed(const sw_json *json, sw_json_node node, int64_t largest, int64_t *out_value);
/* A terminated copy in the pool. */
SW_MUST_USE sw_status sw_json_string(const sw_json *json, sw_json_node node, sw_pool *pool, const char **out_string);
/* The index of the word that the string is. */
SW_MUST_USE sw_status sw_json_choice(const sw_json *json, sw_json_node node, const char *const *words, size_t count,
                                     size_t *out_index);

#endif
