/* Identities (sw_buffer.identity) are hashes. Constants that have one in common hold the same bytes. */
#ifndef SW_ONNX_IDENTITY_H
#define SW_ONNX_IDENTITY_H

#include <xxhash.h>

#include "onnx/model.h"

/* Hashes some numbers into `seed`. */
#define ONNX_HASH(seed, ...) XXH3_64bits_withSeed((uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}), seed)

static inline uint64_t onnx_hash_text(uint64_t seed, const char *text) {
    return XXH3_64bits_withSeed(text, strlen(text), seed);
}

/* 0 means that a buffer has none. */
static inline uint64_t onnx_identity(uint64_t hash) {
    return hash != 0 ? hash : 1;
}

uint64_t sw_onnx_identity_of_bytes(const void *data, uint64_t bytes);
/* It changes when the file is written. */
uint64_t sw_onnx_identity_of_file(const struct stat *facts);
/* Reads no weight of a large model. */
uint64_t sw_onnx_identity_of_model(const sw_onnx_model *model);
/* As it was when the model was opened. One that was missing is known by its folder and its name. */
uint64_t sw_onnx_identity_of_data_file(const sw_onnx_model *model, const char *location);

/* The tensor's identity by its file, offset and length. Reads nothing. */
uint64_t sw_onnx_place_of(const onnx_stored *stored, const sw_onnx_model *model);
/* The identity of its length and its first `most_bytes` bytes; 0 if they cannot be read. With all of them it is what
 * sw_onnx_identity_of_bytes gives. Fails only for want of memory, or if the model's file has changed. Any thread. */
SW_MUST_USE sw_status sw_onnx_hash_stored(const onnx_stored *stored, const sw_onnx_model *model, uint64_t most_bytes,
                                          uint64_t *out_identity, sw_error *error);

#endif
