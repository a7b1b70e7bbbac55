/* Protobuf messages field by field. A field's bytes are pointed at, so a weight is never touched. */
#ifndef SW_ONNX_READ_WIRE_H
#define SW_ONNX_READ_WIRE_H

#include <pb_decode.h>

#include "base/error.h"
#include "onnx/model.h"

/* One touch of the caller's mapping can bring in this much, so a pass over the headers would bring in all weights. */
enum { ONNX_WINDOW_BYTES = 2 << 20, ONNX_RESIDENT_WINDOWS = 6 };

/* The first failure sticks, and ends every loop over fields. */
typedef struct onnx_reader {
    sw_pool *pool;
    const uint8_t *start;     /* of the file, for messages */
    uint64_t taken;           /* bytes allocated so far */
    const char *short_tensor; /* the name of the first that holds some data, but less than its shape needs */
    sw_status status;
    sw_error *error;
    onnx_bytes ready;                  /* where a field can start with no call to make its tag and length readable */
    sw_file *file;                     /* a partial one that is being read; else NULL */
    size_t read_ahead;                 /* grows while that file is read in order */
    uint32_t depth;                    /* of graphs */
    SW_VECTOR(const char *) locations; /* of external data, repeats included */
    size_t mapped_bytes;               /* from `start` on, if they are to be given back as reading goes on; else 0 */
    uintptr_t windows[ONNX_RESIDENT_WINDOWS];
    uint32_t window_count;
} onnx_reader;

typedef struct onnx_field {
    onnx_bytes rest; /* of the message */
    uint32_t number;
    pb_wire_type_t wire;
    uint64_t integer; /* of a varint; else 0 */
    onnx_bytes bytes; /* of any other field; else empty */
} onnx_field;

/* Runs the statement for each field of `message`. */
#define ONNX_EACH_FIELD(reader, message, field) for (onnx_field field = {message}; sw_wire_next(reader, &(field));)

bool sw_wire_next(onnx_reader *reader, onnx_field *field);

onnx_reader sw_wire_begin(sw_pool *pool, sw_file *file, sw_error *error);

/* Makes a field's bytes readable until the next call on the reader. False once the reader has failed. */
bool sw_wire_fetch(onnx_reader *reader, onnx_bytes bytes);

/* Fails the reader, unless it has failed already. */
#define WIRE_FAIL(reader, code, ...)                                                                                   \
    ((reader)->status = (reader)->status != SW_OK ? (reader)->status : sw_fail((reader)->error, code, __VA_ARGS__))

/* The reader's status. If the file has changed, or is a pointer, a web page or the like, the message says that. */
SW_MUST_USE sw_status sw_wire_finish(const onnx_reader *reader, sw_file *file);

enum { ONNX_FIELD_NUMBERS = 32 };

/* How often each field occurs. */
void sw_wire_count(onnx_reader *reader, onnx_bytes message, uint32_t out_counts[ONNX_FIELD_NUMBERS]);

/* Fails the reader, for a file whose second reading differs from its first. Answers false. */
bool sw_wire_changed(onnx_reader *reader);

/* ONNX_EACH_FIELD after sw_wire_count. It uses the counts up, so lists that were sized by them cannot overflow. */
#define ONNX_EACH_COUNTED_FIELD(reader, message, counts, field)                                                        \
    for (onnx_field field = {message};                                                                                 \
         sw_wire_next(reader, &(field)) &&                                                                             \
         ((field).number >= ONNX_FIELD_NUMBERS || (counts)[(field).number]-- > 0 || sw_wire_changed(reader));)

/* The bytes of the last field of that number; empty if there is none. */
onnx_bytes sw_wire_find(onnx_reader *reader, onnx_bytes message, uint32_t number);

/* Fails the reader if so many bytes pass SW_MAX_ONNX_STRUCTURE_BYTES. */
void sw_wire_check_structure(onnx_reader *reader, uint64_t bytes);

/* Zeroed memory, or NULL once the reader has failed. */
void *sw_wire_allocate(onnx_reader *reader, size_t count, size_t item_bytes);
#define WIRE_NEW(reader, pointer, count) ((pointer) = sw_wire_allocate(reader, count, sizeof *(pointer)))

/* A copy of a field that holds a name; "" once the reader has failed. */
const char *sw_wire_name(onnx_reader *reader, const onnx_field *field);

/* Reads a repeated number, packed or not, whose items have `wire` as their encoding. Stores the low `item_bytes` of the
 * first `capacity` items, and answers how many there are. */
size_t sw_wire_numbers(onnx_reader *reader, onnx_bytes message, uint32_t number, pb_wire_type_t wire, void *out_items,
                       size_t item_bytes, size_t capacity);

/* count.c: refuses a ModelProto that passes a limit, before anything is allocated for it. */
void sw_wire_take_census(onnx_reader *reader, onnx_bytes model);

/* stored.c */

/* A TensorProto, and a SparseTensorProto as the dense tensor that it stands for. */
void sw_wire_tensor(onnx_reader *reader, onnx_bytes message, onnx_stored *out_stored);
void sw_wire_sparse_tensor(onnx_reader *reader, onnx_bytes message, onnx_stored *out_stored);

/* external.c */

/* Notes the state of each data file that is there, so that a later change to it is refused. None is opened. */
SW_MUST_USE sw_status sw_onnx_note_data_files(sw_onnx_model *model, const char *const *locations, size_t count,
                                              sw_error *error);

/* sw_onnx_read_part for a tensor that has a location. */
SW_MUST_USE sw_status sw_onnx_read_external(const onnx_stored *stored, const sw_onnx_model *model, uint64_t start,
                                            uint64_t bytes, void *out_data, sw_error *error);

#endif
