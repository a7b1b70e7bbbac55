/* The binaries in fixtures/. */
#ifndef SW_TESTS_ADMISSION_FIXTURE_H
#define SW_TESTS_ADMISSION_FIXTURE_H

#include "slotwise/api.h"

#define FIXTURE(name) SOURCE_DIR "/tests/admission/fixtures/" name

typedef struct fixture {
    uint8_t *data; /* exactly `bytes` from malloc, so that a sanitizer sees any read past them */
    size_t bytes;
} fixture;

/* Every binary; ends with NULL. */
extern const char *const fixture_paths[];

/* `copies` of the file, one after the other. The caller frees the data. */
fixture fixture_read(const char *path, size_t copies);

#endif
