/* Every bound on input. Passing one gives SW_LIMIT_EXCEEDED. docs/reference/limits.md has the same table. */
#ifndef SLOTWISE_LIMITS_H
#define SLOTWISE_LIMITS_H

/* Graphs, counted after Definitions are expanded. They keep every index and region offset within 32 bits. */
#define SW_MAX_TASKS (1U << 24)
#define SW_MAX_BUFFERS (1U << 24)
#define SW_MAX_ARGUMENTS (1U << 26)
#define SW_MAX_EDGES (1U << 25)
#define SW_MAX_DEFINITIONS (1U << 20)
#define SW_MAX_CALL_DEPTH 64U
#define SW_MAX_NAME_BYTES 4096U
#define SW_MAX_EXPANDED_NAME_BYTES (1U << 30)
#define SW_MAX_BLOB_BYTES (1U << 24)
#define SW_MAX_BODY_BYTES (1U << 31)
#define SW_MAX_RANK 64U
#define SW_MAX_ALIGNMENT (1U << 30)

/* The invocation header's bounds: a launch's payload must fit one kernel's parameter space. */
#define SW_MAX_SCALARS 128U
#define SW_MAX_PAYLOAD_VALUES 256U

/* Graphs that one command makes of one model, by --dim and --bucket. */
#define SW_MAX_BINDINGS 4096U

/* A pipe cannot be read in parts, so it is held in memory. */
#define SW_MAX_STREAM_BYTES (1U << 29)

/* Text formats. Positions in a text fit 31 bits, and what gzip gives is held in memory. */
#define SW_MAX_TEXT_BYTES ((1U << 31) - 1)
#define SW_MAX_DECOMPRESSED_BYTES (1U << 29)
#define SW_MAX_COMPRESSION_RATIO 500U /* once gzip has given SW_MAX_ANY_RATIO_BYTES */
#define SW_MAX_ANY_RATIO_BYTES (1U << 27)
#define SW_MAX_JSON_DEPTH 64U
#define SW_MAX_JSON_TOKEN_BYTES (1U << 26)  /* twice what the largest blob takes */
#define SW_MAX_JSON_SHORT_VALUES (1U << 24) /* of under 16 bytes, in one array or object */
#define SW_MAX_CSV_COLUMNS 256U
#define SW_MAX_CSV_ID_BYTES (1U << 20)
#define SW_MAX_CSV_TITLE_LINES 100U

/* ONNX. Nodes, tensors and operands are counted with every call expanded. The structure is all but the weights; an open
 * model may take that much, and so may the shapes of each graph that is made from it. */
#define SW_MAX_ONNX_NODES (1U << 21)
#define SW_MAX_ONNX_TENSORS (1U << 22)
#define SW_MAX_ONNX_OPERANDS (1U << 24)
#define SW_MAX_ONNX_NESTING 48U
#define SW_MAX_ONNX_ATTRIBUTES 256U
#define SW_MAX_ONNX_STRUCTURE_BYTES (3U << 28)
/* Axes of the shapes in one graph. Tensors of one shape nearly always share it. */
#define SW_MAX_ONNX_SHAPE_AXES (1U << 23)
/* Nodes visited while loops are unrolled or followed trip by trip, and items copied between sequences. */
#define SW_MAX_ONNX_LOOP_NODES (1U << 19)
#define SW_MAX_ONNX_SEQUENCE_ITEMS (1U << 24)
/* Values computed because a shape depends on them: their bytes, and the elements visited. */
#define SW_MAX_ONNX_FOLDED_BYTES (1U << 28)
#define SW_MAX_ONNX_FOLDING_WORK (1U << 25)

/* TFLite. Its files and offsets have 31 bits. Operators and operands are also counted with every call followed. */
#define SW_MAX_TFLITE_BYTES ((1U << 31) - 1)
#define SW_MAX_TFLITE_TENSORS (1U << 15)
#define SW_MAX_TFLITE_OPERATORS (1U << 15)
#define SW_MAX_TFLITE_OPERANDS (1U << 20)

/* Recordings. Blocks are counted over all steps. */
#define SW_MAX_RECORDED_STEPS 1024U
#define SW_MAX_RECORDED_BLOCKS (1U << 22)
#define SW_MAX_RECORDED_RANK (1U << 16)
#define SW_MAX_SLOT_PARTS 1024U

/* Code objects. Passing one of these skips what is left and makes the coverage partial. */
#define SW_MAX_CODE_IMAGES (1U << 20)
#define SW_MAX_CODE_IMAGE_BYTES (1U << 29) /* one image, unpacked; NCCL's largest has 134 MB */
#define SW_MAX_CODE_NESTING 8U             /* archives within archives */
#define SW_MAX_CODE_NAME_BYTES (1U << 20)
/* All images together, unpacked: a base, and so much more for each byte of the file. CUDA's libraries need up to 9.
 * A file that claims more gets only the base. */
#define SW_CODE_UNPACK_BASE_BYTES (1U << 26)
#define SW_CODE_UNPACK_RATIO 64U
/* The listing itself: a base, and so much more for each byte of the file. */
#define SW_CODE_LISTING_BASE_BYTES (1U << 26)
#define SW_CODE_LISTING_RATIO 4U

#endif
