/* Writes a plan into a TFLite model, for TFLite Micro to follow (library slotwise_formats). docs/guides/tflite.md is
 * the guide.
 *
 *     sw_source_open("model.tflite", NULL, &source, &error);
 *     sw_embed_options options = {.struct_size = sizeof options, .kernels = SW_KERNELS_TFLM_CMSIS_NN};
 *     sw_tflite_embed(source, &options, &embedding, &error);
 *     sw_embedding_save(embedding, "planned.tflite", &error);
 *
 * Sizing and verifying such a model need only formats.h. */
#ifndef SLOTWISE_TFLITE_H
#define SLOTWISE_TFLITE_H

#include "slotwise/formats.h"

SW_BEGIN_DECLS

/* For sw_bindings.kernels and sw_embed_options.kernels. A plan for the reference kernels gives wrong numbers, and no
 * error, under any others. One for CMSIS-NN also suits the reference kernels. */
#define SW_KERNELS_TFLM_ANY "tflm-any" /* they promise nothing */
#define SW_KERNELS_TFLM_REFERENCE "tflm-reference"
#define SW_KERNELS_TFLM_CMSIS_NN "tflm-cmsis-nn"

enum { SW_EMBED_REORDER = 1 /* also choose the operators' order */ };

typedef struct sw_embed_options {
    uint32_t struct_size;
    uint32_t flags;
    const char *kernels; /* with NULL no two live tensors share a byte, which suits any kernels */
    sw_effort effort;
    uint32_t reserved;
    sw_progress_listener progress;
} sw_embed_options;

typedef enum sw_embed_outcome {
    SW_EMBED_WRITTEN = 0,
    SW_EMBED_NO_GAIN = 1,     /* the model is unchanged */
    SW_EMBED_OTHER_PLAN = 2,  /* likewise, as it has another tool's plan */
    SW_EMBED_PLAN_REMOVED = 3 /* nothing is gained, and an earlier plan of Slotwise's was taken out */
} sw_embed_outcome;

/* The sizes are those of the tensors in the runtime's arena. Its own data and its kernels' scratch come on top. */
typedef struct sw_embedding {
    sw_embed_outcome outcome;
    bool reordered;
    uint64_t before_bytes; /* as the runtime's own planner lays them out, around another tool's plan if there is one */
    uint64_t after_bytes;
    const void *data; /* the model to use */
    size_t bytes;
} sw_embedding;

/* Plans the model, and verifies the result as it was written. `options` may be NULL. Any thread; allocates through the
 * source's allocator. The caller destroys the embedding, which may outlive the source. Fails with SW_INVALID_ARGUMENT
 * if the source is no TFLite model or the kernels are unknown, with SW_UNSUPPORTED if the file cannot take a plan, and
 * with SW_UNSAFE_PLAN if another tool's is malformed. */
SW_API SW_MUST_USE sw_status sw_tflite_embed(const sw_source *source, const sw_embed_options *options,
                                             sw_embedding **out_embedding, sw_error *error);
/* Writes by rename, so an earlier file at `path` stays whole unless the new one is. Fails with SW_INVALID_ARGUMENT if
 * `path` is the source's file, and with SW_IO_ERROR. */
SW_API SW_MUST_USE sw_status sw_embedding_save(const sw_embedding *embedding, const char *path, sw_error *error);
/* Accepts NULL. */
SW_API void sw_embedding_destroy(sw_embedding *embedding);

SW_END_DECLS

#endif
