#include "tests/admission/fixture.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "tests/support/check.h"

const char *const fixture_paths[] = {
    FIXTURE("amd.bundle"),          FIXTURE("amd.ccob"),           FIXTURE("basic.ptx"),
    FIXTURE("cuda12_sm100a.cubin"), FIXTURE("cuda12_sm90a.cubin"), FIXTURE("cuda13_sm90a.cubin"),
    FIXTURE("gfx90a.hsaco"),        FIXTURE("handwritten.ptx"),    FIXTURE("hip.o"),
    FIXTURE("kernels.a"),           FIXTURE("kernels.dll"),        FIXTURE("lz4.fatbin"),
    FIXTURE("no_sm75.so"),          FIXTURE("plain.fatbin"),       FIXTURE("program"),
    FIXTURE("relocatable.o"),       FIXTURE("wide.ptx.gz"),        FIXTURE("with_ptx.so"),
    FIXTURE("zlib.ccob"),           FIXTURE("zstd.fatbin"),        NULL};

fixture fixture_read(const char *path, size_t copies) {
    sw_file file;
    CHECK_OK(sw_file_open(path, NULL, &file, &test_error));
    fixture result = {malloc(file.bytes * copies), file.bytes * copies};
    CHECK(result.data != NULL);
    for (size_t i = 0; i < copies; i++) {
        memcpy(result.data + i * file.bytes, file.data, file.bytes);
    }
    sw_file_close(&file);
    return result;
}
