#include "base/wrong_files.h"

#include <strings.h>

typedef struct wrong_file {
    size_t at;
    const char *start;
    const char *description;
} wrong_file;

#define WEB_PAGE "an HTML page, as a failed download leaves; fetch the raw file"
#define EXPORT_IT "; export the model to ONNX"
#define UNPACK_IT "; only gzip is read, so unpack it first"

static const wrong_file WRONG_FILES[] = {
    {0, "version https://git-lfs", "a Git LFS pointer, not the file it stands for; run \"git lfs pull\""},
    {0, "/annex/objects/", "a git-annex pointer, not the file it stands for; run \"git annex get\""},
    {0, "<!doctype html", WEB_PAGE},
    {0, "<html", WEB_PAGE},
    {0, "<head", WEB_PAGE},
    {0, "<body", WEB_PAGE},
    {0, "<!--", WEB_PAGE},
    {0, "<meta", WEB_PAGE},
    {0, "<script", WEB_PAGE},
    {0, "<title", WEB_PAGE},
    {0, "<a href", WEB_PAGE},
    {0, "<div", WEB_PAGE},
    {0, "<h1", WEB_PAGE},
    {0, "```", "in a Markdown code fence; remove the lines of backquotes"},
    {0, "<?xml", "an XML document, perhaps the error page of a failed download"},
    {0, "PK\x03\x04",
     "a zip archive; size a PyTorch .pt2 with Python's slotwise.torch, save a workbook as CSV, or unpack it"},
    {0, "\xd0\xcf\x11\xe0", "an Office document; save the sheet as CSV"},
    {0, "\x28\xb5\x2f\xfd", "compressed with zstd" UNPACK_IT},
    {0, "\3757zXZ", "compressed with xz" UNPACK_IT},
    {4, "1AY&SY", "compressed with bzip2" UNPACK_IT},
    {0, SW_GZIP_MAGIC, "still gzipped; unpack it first"},
    {257, "ustar", "a tar archive; unpack it first"},
    {0, "\177ELF", "a program or library; \"slotwise kernels\" lists its GPU code"},
    {0, "GGUF", "a GGUF file, which has weights and no graph" EXPORT_IT},
    {8, "{\"", "a safetensors file, which has weights and no graph" EXPORT_IT},
    {4, "TFL3", "a TFLite model"},
    {0, "\x89HDF", "an HDF5 file" EXPORT_IT},
    {0, "%PDF", "a PDF document"},
};

const char *sw_describe_wrong_file(sw_text content) {
    sw_text trimmed = sw_text_trim(sw_text_without_marks(content));
    if (trimmed.bytes == 0) {
        return "empty";
    }
    for (size_t i = 0; i < SW_COUNT_OF(WRONG_FILES); i++) {
        const wrong_file *known = &WRONG_FILES[i];
        sw_text text = known->at == 0 ? trimmed : content;
        size_t length = strlen(known->start);
        if (text.bytes >= known->at + length && strncasecmp(text.data + known->at, known->start, length) == 0) {
            return known->description;
        }
    }
    return NULL;
}

sw_status sw_refuse_wrong_file(sw_text content, const char *otherwise, sw_status status, sw_error *error) {
    const char *description = sw_describe_wrong_file(content);
    return sw_fail(error, status, "the file is %s", description != NULL ? description : otherwise);
}
