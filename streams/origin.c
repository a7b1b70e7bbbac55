#include "streams/origin.h"

#include "streams/process.h"

static _Thread_local sw_thread_marks marks;

sw_thread_marks *sw_thread_identify(void) {
    if (marks.id == 0) {
        marks.id = sw_next_generation();
    }
    return &marks;
}

sw_origin sw_origin_of(void *stream) {
    if (marks.first_queued == 0) {
        sw_thread_identify()->first_queued = sw_next_generation();
    }
    return (sw_origin){marks.id, stream};
}
