/* A recipe gives a constant's bytes without its model: it says where weights lie, and repeats the folds. It is stored
 * in .swg files, so these numbers never change. docs/internals/swg.md has the layout.
 *
 * It is a count of parts, and then the parts, each after those that it reads. The last is the constant. */
#ifndef SW_ONNX_RUN_RECIPE_H
#define SW_ONNX_RUN_RECIPE_H

#include "onnx/program.h"

/* A part is its kind, its bytes, and then: */
typedef enum onnx_part_kind {
    PART_INLINE = 0,  /* those bytes */
    PART_RAW = 1,     /* a place that holds them */
    PART_LISTED = 2,  /* a place that holds a TensorProto with them */
    PART_FOLD = 3,    /* an operator's name, a count of arguments, each argument, and a blob's length and bytes */
    PART_MISSING = 4, /* why they could not be read */
    PART_KINDS
} onnx_part_kind;

/* A place is the tensor's name, the file's name from the model's folder, its whole path, an offset, a length, one of
 * these, and its number. */
typedef enum onnx_proof {
    PROOF_BY_CONTENT = 0, /* sw_onnx_identity_of_bytes */
    PROOF_BY_FILE = 1     /* sw_onnx_identity_of_file */
} onnx_proof;

/* An argument is one of these, and then a number. */
typedef enum onnx_role {
    ROLE_PART = 0,    /* an earlier part, by its index */
    ROLE_RESULT = 1,  /* this part; its bytes */
    ROLE_UNREAD = 2,  /* another output, or an input whose type alone matters; its bytes */
    ROLE_SCRATCH = 3, /* its bytes */
    ROLE_COUNT
} onnx_role;

/* The recipe lies in a block of the pool. */
SW_MUST_USE sw_status sw_onnx_write_recipe(onnx_program *program, sw_pool *pool, onnx_value *constant,
                                           void **out_recipe, uint64_t *out_bytes, sw_error *error);

#endif
