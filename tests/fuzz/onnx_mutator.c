/* libFuzzer's mutator for ONNX models. It changes whole protobuf fields and puts the lengths around them right, since
 * a change of bytes rarely leaves a model that runs. */
#include <math.h>
#include <pb_decode.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/random.h"
#include "slotwise/onnx_run.h"
#include "tests/fuzz/targets.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t bytes, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t room, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t bytes, const uint8_t *other, size_t other_bytes,
                                 uint8_t *out, size_t room, unsigned seed);

enum { MOST_FIELDS = 2048, MOST_DEPTH = 16, MOST_BYTES = 1 << 16, TYPE_COUNT = 29, NEWEST_OPSET = 29 };

/* What a field means. Those from MODEL on are messages. */
typedef enum role {
    OTHER,
    LENGTH,
    ELEMENT_TYPE,
    INTEGER,
    REAL,
    WORD,
    ELEMENTS,
    VALUE_NAME,
    OPERATOR,
    VERSION,
    MODEL,
    IMPORT,
    FUNCTION,
    GRAPH,
    NODE,
    ATTRIBUTE,
    TENSOR,
    VALUE_INFO,
    TYPE,
    TENSOR_TYPE,
    SHAPE,
    DIMENSION,
    ROLE_COUNT
} role;

/* By message and field number, as in onnx.proto. */
static const role schema[ROLE_COUNT][32] = {
    [MODEL] = {[7] = GRAPH, [8] = IMPORT, [25] = FUNCTION},
    [IMPORT] = {[2] = VERSION},
    [FUNCTION] = {[7] = NODE},
    [GRAPH] = {[1] = NODE, [5] = TENSOR, [11] = VALUE_INFO, [12] = VALUE_INFO},
    [NODE] = {[1] = VALUE_NAME, [2] = VALUE_NAME, [4] = OPERATOR, [5] = ATTRIBUTE},
    [ATTRIBUTE] =
        {[2] = REAL, [3] = INTEGER, [4] = WORD, [5] = TENSOR, [6] = GRAPH, [7] = REAL, [8] = INTEGER, [9] = WORD},
    [TENSOR] = {[1] = LENGTH, [2] = ELEMENT_TYPE, [4] = ELEMENTS, [9] = ELEMENTS},
    [VALUE_INFO] = {[2] = TYPE},
    [TYPE] = {[1] = TENSOR_TYPE},
    [TENSOR_TYPE] = {[1] = ELEMENT_TYPE, [2] = SHAPE},
    [SHAPE] = {[1] = DIMENSION},
    [DIMENSION] = {[1] = LENGTH},
};

typedef struct field {
    role role;
    uint32_t number;
    pb_wire_type_t wire;
    uint64_t integer;
    const uint8_t *data; /* unless it is a varint */
    size_t bytes;
    uint32_t end;              /* the index after the last field inside it */
    uint32_t copies;           /* how often it is written */
    bool opened;               /* it is written from the fields inside it, and not from `data` */
    const struct field *guest; /* from another model, to be written after the fields inside it */
} field;

/* Each field is followed by those inside it. The first stands for the whole. */
typedef struct tree {
    field fields[MOST_FIELDS];
    uint32_t count;
} tree;

typedef struct buffer {
    uint8_t data[MOST_BYTES];
    size_t bytes; /* goes on counting once it is full */
} buffer;

static sw_random dice;
static buffer spare; /* the new content of changed fields */

static uint32_t below(size_t bound) {
    return sw_random_below(&dice, (uint32_t)bound);
}

static bool read_field(pb_istream_t *stream, const field *parent, field *out) {
    bool ended;
    *out = (field){.copies = 1};
    if (!pb_decode_tag(stream, &out->wire, &out->number, &ended) ||
        ((out->wire == PB_WT_VARINT || out->wire == PB_WT_STRING) && !pb_decode_varint(stream, &out->integer))) {
        return false;
    }
    out->role = out->number < SW_COUNT_OF(*schema) ? schema[parent->role][out->number] : OTHER;
    out->data = parent->data + parent->bytes - stream->bytes_left;
    out->bytes = out->wire == PB_WT_STRING  ? out->integer
                 : out->wire == PB_WT_32BIT ? 4
                 : out->wire == PB_WT_64BIT ? 8
                                            : 0;
    return pb_read(stream, NULL, out->bytes);
}

static bool open_field(tree *model, field *parent, uint32_t depth) {
    parent->opened = parent->role >= MODEL && parent->wire == PB_WT_STRING && depth < MOST_DEPTH;
    pb_istream_t stream = pb_istream_from_buffer(parent->data, parent->bytes);
    while (parent->opened && stream.bytes_left > 0) {
        field *child = &model->fields[model->count];
        if (model->count++ == MOST_FIELDS || !read_field(&stream, parent, child) ||
            !open_field(model, child, depth + 1)) {
            return false;
        }
    }
    parent->end = model->count;
    return true;
}

static bool parse(tree *model, const uint8_t *data, size_t bytes) {
    model->fields[0] = (field){MODEL, .wire = PB_WT_STRING, .data = data, .bytes = bytes};
    model->count = 1;
    return open_field(model, model->fields, 0);
}

static void insert(buffer *out, size_t at, const void *data, size_t bytes) {
    if (out->bytes + bytes <= MOST_BYTES) {
        memmove(out->data + at + bytes, out->data + at, out->bytes - at);
        memcpy(out->data + at, data, bytes);
    }
    out->bytes += bytes;
}

static void insert_varint(buffer *out, size_t at, uint64_t value) {
    do {
        insert(out, at++, &(uint8_t){(uint8_t)(value > 0x7f ? value | 0x80 : value)}, 1);
        value >>= 7;
    } while (value > 0);
}

static void write_content(buffer *out, const tree *model, const field *parent);

static void write_field(buffer *out, const tree *model, const field *item) {
    insert_varint(out, out->bytes, (uint64_t)item->number << 3 | item->wire);
    size_t start = out->bytes;
    write_content(out, model, item);
    if (item->wire == PB_WT_VARINT || item->wire == PB_WT_STRING) {
        insert_varint(out, start, item->wire == PB_WT_VARINT ? item->integer : out->bytes - start);
    }
}

static void write_content(buffer *out, const tree *model, const field *parent) {
    if (!parent->opened) {
        insert(out, out->bytes, parent->data, parent->wire != PB_WT_VARINT ? parent->bytes : 0);
        return;
    }
    for (const field *child = parent + 1; child < model->fields + parent->end; child = model->fields + child->end) {
        for (uint32_t copy = 0; copy < child->copies; copy++) {
            write_field(out, model, child);
        }
    }
    if (parent->guest != NULL) {
        write_field(out, model, parent->guest);
    }
}

/* 0 if it does not fit. */
static size_t write_model(const tree *model, uint8_t *out, size_t room) {
    static buffer written;
    written.bytes = 0;
    write_content(&written, model, model->fields);
    if (written.bytes > SW_MIN(room, MOST_BYTES)) {
        return 0;
    }
    memcpy(out, written.data, written.bytes);
    return written.bytes;
}

/* NULL if no field has the role. */
static field *pick(tree *model, role wanted) {
    field *picked = NULL;
    for (uint32_t i = 1, seen = 0; i < model->count; i++) {
        picked = model->fields[i].role == wanted && below(++seen) == 0 ? &model->fields[i] : picked;
    }
    return picked;
}

static uint64_t other_integer(uint64_t old) {
    static const int64_t far[] = {INT64_MAX, INT64_MIN, INT64_MAX / 2, INT64_MAX / 3, INT32_MAX, INT32_MIN, 1LL << 31,
                                  1LL << 32, 1LL << 40, 1LL << 62,     1 << 15,       1 << 30,   64,        257};
    switch (below(8)) {
    case 0:
        return (uint64_t)far[below(SW_COUNT_OF(far))] - below(2);
    case 1:
        return -(uint64_t)below(5);
    case 2:
        return old + below(5) - 2;
    case 3:
        return old * (2 + below(7));
    default:
        return below(below(2) == 0 ? 3 : 9);
    }
}

static float other_real(void) {
    static const float far[] = {NAN, INFINITY, -INFINITY, 3e38F, -3e38F, 1e-40F, 0x1p31F, 0x1p63F, 1e-9F, 0};
    return below(2) == 0 ? far[below(SW_COUNT_OF(far))] : (float)below(33) / 4 - 2;
}

/* Moves the field's content to where it can change, and grow by `more`. NULL if there is no room. */
static uint8_t *own_content(field *item, size_t more) {
    if (item->wire == PB_WT_VARINT || spare.bytes + item->bytes + more > MOST_BYTES) {
        return NULL;
    }
    uint8_t *content = memcpy(spare.data + spare.bytes, item->data, item->bytes);
    spare.bytes += item->bytes + more;
    item->data = content;
    return content;
}

static void change_element(field *item) {
    uint64_t integer = other_integer(1);
    float real = other_real();
    bool is_real = item->role == REAL || item->bytes < sizeof integer || below(4) == 0;
    size_t width = is_real ? sizeof real : sizeof integer;
    uint8_t *content = own_content(item, 0);
    if (content != NULL && item->bytes >= width) {
        memcpy(content + below(item->bytes / width) * width, is_real ? (void *)&real : (void *)&integer, width);
    }
}

static void set_text(field *item, const void *text, size_t bytes) {
    if (item->wire == PB_WT_STRING) {
        item->data = text;
        item->bytes = bytes;
    }
}

static void change_operator(field *item) {
    static uint32_t count;
    sw_onnx_operator op;
    while (sw_onnx_operator_info(count, &op)) {
        count++;
    }
    (void)sw_onnx_operator_info(below(count), &op);
    const char *name = strrchr(op.name, '.') != NULL ? strrchr(op.name, '.') + 1 : op.name;
    set_text(item, name, strlen(name));
}

/* Shapes and types must mostly agree, so the fields that were equal often stay equal. */
static void change_number(tree *model, field *item, uint64_t value) {
    uint64_t old = item->integer;
    bool all = below(2) == 0;
    for (field *other = model->fields; all && other < model->fields + model->count; other++) {
        other->integer = other->role == item->role && other->integer == old ? value : other->integer;
    }
    item->integer = value;
}

static void change_field(tree *model, field *item) {
    enum { GROWTH = 32 };
    const field *peer = pick(model, item->role);
    uint8_t *content;
    if (item->role >= MODEL || below(8) == 0) {
        item->copies = 2 * below(2);
    } else if (item->role == ELEMENT_TYPE || item->role == VERSION) {
        change_number(model, item, 1 + below(item->role == VERSION ? NEWEST_OPSET : TYPE_COUNT));
    } else if (item->wire == PB_WT_VARINT) {
        change_number(model, item, other_integer(item->integer));
    } else if (item->role == REAL || item->role == ELEMENTS) {
        change_element(item);
    } else if (item->role == OPERATOR) {
        change_operator(item);
    } else if (item->role == VALUE_NAME) {
        set_text(item, peer->data, below(2) == 0 ? peer->bytes : 0);
    } else if (item->wire == PB_WT_STRING && (content = own_content(item, GROWTH)) != NULL) {
        item->bytes = LLVMFuzzerMutate(content, item->bytes, item->bytes + GROWTH);
    }
}

/* An empty tensor takes no memory, however long its other axes are. */
static void make_vast_and_empty(tree *model) {
    field *emptied = pick(model, LENGTH);
    if (emptied != NULL) {
        change_number(model, emptied, 0);
        change_number(model, pick(model, LENGTH), (uint64_t)1 << (30 + below(33)));
    }
}

static uint32_t operator_hash(const tree *model, const field *node) {
    uint64_t hash = 0;
    for (const field *item = node + 1; item < model->fields + node->end; item++) {
        for (size_t i = 0; item->role == OPERATOR && i < item->bytes; i++) {
            hash = sw_mix64(hash + item->data[i]);
        }
    }
    return (uint32_t)hash;
}

/* Attributes are remembered by operator, so that a node gains those that mean something to it. */
static void trade_attribute(tree *model) {
    enum { SHELVES = 1024, PLACES = 16, PLACE_BYTES = 96 };
    static struct kept {
        field attribute;
        uint8_t content[PLACE_BYTES];
    } shelves[SHELVES][PLACES];
    field *node = pick(model, NODE);
    const field *own = pick(model, ATTRIBUTE);
    if (node == NULL) {
        return;
    }
    struct kept *shelf = shelves[operator_hash(model, node) % SHELVES];
    if (own != NULL && own->bytes <= PLACE_BYTES) {
        struct kept *place = &shelf[below(PLACES)];
        place->attribute = *own;
        place->attribute.opened = false;
        place->attribute.data = memcpy(place->content, own->data, own->bytes);
    }
    const field *gift = &shelf[below(PLACES)].attribute;
    node->guest = gift->data != NULL && below(4) == 0 ? gift : NULL;
}

static void change_choices(uint8_t *data, size_t bytes) {
    for (uint32_t changes = 1 + below(8); changes > 0; changes--) {
        data[bytes - 1 - below(FUZZ_CHOICE_BYTES)] = (uint8_t)below(256);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t room, unsigned seed) {
    static const role targets[] = {LENGTH,   LENGTH,  LENGTH,    LENGTH,    ELEMENT_TYPE, ELEMENT_TYPE, INTEGER,
                                   INTEGER,  INTEGER, REAL,      WORD,      ELEMENTS,     ELEMENTS,     VALUE_NAME,
                                   OPERATOR, VERSION, ATTRIBUTE, DIMENSION, DIMENSION};
    static tree model;
    dice.state = seed;
    spare.bytes = 0;
    if (below(32) == 0 || bytes < FUZZ_CHOICE_BYTES || !parse(&model, data, bytes)) {
        return LLVMFuzzerMutate(data, bytes, room);
    }
    if (below(6) == 0) {
        change_choices(data, bytes);
        return bytes;
    }
    trade_attribute(&model);
    if (below(16) == 0) {
        make_vast_and_empty(&model);
    }
    for (uint32_t tries = 0, changes = 1 + (below(3) == 0); tries < 16 && changes > 0; tries++) {
        field *item = pick(&model, targets[below(SW_COUNT_OF(targets))]);
        if (item != NULL) {
            change_field(&model, item);
            changes--;
        }
    }
    size_t written = write_model(&model, data, room);
    return written > 0 ? written : LLVMFuzzerMutate(data, bytes, room);
}

/* Puts one of the other model's fields in the place of its like. */
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t bytes, const uint8_t *other, size_t other_bytes,
                                 uint8_t *out, size_t room, unsigned seed) {
    static const role targets[] = {SHAPE, TYPE, WORD, OPERATOR};
    static tree model;
    static tree donor;
    dice.state = seed;
    if (!parse(&model, data, bytes) || !parse(&donor, other, other_bytes)) {
        return 0;
    }
    role wanted = targets[below(SW_COUNT_OF(targets))];
    field *gift = pick(&donor, wanted);
    field *place = pick(&model, wanted);
    if (gift == NULL || place == NULL) {
        return 0;
    }
    place->opened = false;
    set_text(place, gift->data, gift->bytes);
    return write_model(&model, out, room);
}
