/* The operator table: one row for each operator, in a file for each family. All that Slotwise knows of an operator
 * follows from its row. */
#ifndef SW_ONNX_OPERATORS_TABLE_H
#define SW_ONNX_OPERATORS_TABLE_H

#include "onnx/tensor.h"

struct onnx_infer;
struct onnx_expansion;

/* How an operator acts on values that are known only as intervals; see lower/estimate.c. */
typedef enum onnx_rule {
    RULE_NONE,
    RULE_MOVES_FIRST, /* rearranges the elements of input 0, as the other inputs say */
    RULE_MOVES_ALL,
    RULE_SHAPE,
    RULE_SIZE,
    RULE_CAST,
    RULE_ADD,
    RULE_SUB,
    RULE_MUL,
    RULE_DIV,
    RULE_MIN,
    RULE_MAX,
    RULE_EQUAL,
    RULE_WHERE,
    RULE_PRODUCT,
    RULE_MASK = 0xff
} onnx_rule;

/* A row's `traits` hold one rule and any of these. */
enum {
    VIEW = 1 << 8,         /* output 0 always repeats the bytes of input 0; others find out in `infer` */
    VARIADIC = 1 << 9,     /* no input may be left out */
    SHAPE_ONLY = 1 << 10,  /* reads no elements, so it folds whatever its input is */
    LIKE_SECOND = 1 << 11, /* takes only the type of input 1 */
    RANDOM = 1 << 12,      /* never folds */
    CONTRACTS = 1 << 13,   /* each element of the result takes work in proportion to an input */
    /* It updates a cache, and is right if the new one has the address of the old, where their shapes agree. */
    UPDATES_FIRST = 1 << 14, /* output 0 and input 0 */
    UPDATES_CACHE = 1 << 15  /* outputs 1 and 2, and inputs 3 and 4 */
};

/* For a row's `run_traits`. */
enum {
    DIRECT = 0, /* takes no workspace, and runs if all its tensors have one of `run_types` */
    /* Is first called without data, to refuse what it cannot do and to measure its workspace. It checks the types of
     * all but input 0 itself. */
    REHEARSES = 1,
    ANY_OUTPUTS = 2, /* even output 0 may be left out */
    GIVEN = 4,       /* needs no `evaluate`: `infer` gives its result the elements */
    ONLY_FOLDS = 8   /* has no kernel, since as a task its size would depend on data */
};

/* For a row's `overwrites`. */
#define NO_INPUT 0U
#define FIRST_INPUT 1U
#define FIRST_TWO 3U
#define ANY_INPUT UINT32_MAX

typedef struct onnx_operator {
    const char *name; /* with its domain and a dot before it, unless that is the standard one */
    uint32_t inputs;  /* how many it needs, counted from the first */
    void (*infer)(struct onnx_infer *in);
    uint32_t traits;
    uint32_t overwrites;     /* bit N: output 0 may take the place of input N, if shape and element size agree */
    onnx_evaluate *evaluate; /* NULL if it can only be sized */
    uint32_t run_traits;
    uint32_t run_types; /* the element types that `evaluate` knows; see sw_onnx_run_types */
    /* In place of `infer`, for control flow, containers and maps, which become any number of steps. */
    sw_status (*expand)(struct onnx_expansion *expansion);
} onnx_operator;

typedef struct onnx_family {
    const onnx_operator *rows;
    uint32_t count;
} onnx_family;

#define ONNX_FAMILY(name, rows) const onnx_family name = {rows, sizeof(rows) / sizeof((rows)[0])}

/* Counts through all families; NULL past the last row. */
const onnx_operator *sw_onnx_operator_at(uint32_t index);
/* NULL if there is none. It scans the table. */
const onnx_operator *sw_onnx_find_operator(const char *name);

#endif
