#include "base/output.h"

#include <stdio.h>

bool sw_write_to_stream(void *stream, const char *text, size_t bytes) {
    (void)fwrite(text, 1, bytes, stream);
    return true;
}

static void deliver(sw_output *output, const char *text, size_t bytes) {
    if (output->sink != NULL && !output->failed && bytes > 0) {
        output->failed = !output->sink->write(output->sink->context, text, bytes);
    }
}

void sw_output_flush(sw_output *output) {
    deliver(output, output->buffer, output->used);
    output->used = 0;
}

void sw_output_bytes(sw_output *output, const char *text, size_t bytes) {
    if (bytes > sizeof output->buffer - output->used) {
        sw_output_flush(output);
    }
    if (bytes > sizeof output->buffer) {
        deliver(output, text, bytes);
        return;
    }
    memcpy(output->buffer + output->used, text, bytes);
    output->used += bytes;
}

void sw_output_u64(sw_output *output, uint64_t number) {
    char digits[20];
    size_t start = sizeof digits;
    do {
        digits[--start] = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    sw_output_bytes(output, digits + start, sizeof digits - start);
}

void sw_output_i64(sw_output *output, int64_t number) {
    sw_output_bytes(output, "-", number < 0);
    sw_output_u64(output, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

sw_status sw_output_finish(sw_output *output, sw_error *error) {
    sw_output_flush(output);
    return output->failed ? sw_fail(error, SW_IO_ERROR, "cannot write the output") : SW_OK;
}
