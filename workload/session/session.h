/* What the files of a session share. */
#ifndef SW_WORKLOAD_SESSION_SESSION_H
#define SW_WORKLOAD_SESSION_SESSION_H

#include "base/error.h"
#include "base/pool.h"
#include "slotwise/session.h"

typedef struct sw_session_block {
    bool filled; /* its content has been given, or is a run's to give */
    /* Of state: the buffer as which it was last written or run; NULL while it is as it began. */
    const sw_buffer *holds;
} sw_session_block;

struct sw_session {
    sw_pool pool;
    sw_session_info info;
    sw_deployment *deployment;
    sw_session_block *blocks; /* these two for each allocation */
    void **addresses;
    SW_VECTOR(void *) owned;
    sw_stream stream;
    sw_capture *captures; /* for each graph; all zeros for one with scalars */
    sw_tensor *tensors;   /* room for any graph's externals, in program mode */
    bool may_be_running;
    bool closing;
};

/* memory.c */

/* A block of the caller's, or else the session's. `out_lent` may be NULL. */
SW_MUST_USE sw_status sw_session_take(sw_session *session, const sw_session_options *options, const sw_buffer *buffer,
                                      uint64_t bytes, uint64_t alignment, void **out_address, bool *out_lent,
                                      sw_error *error);
/* Takes a block for each allocation, and gives constants and state their content. */
SW_MUST_USE sw_status sw_session_fill(sw_session *session, const sw_session_options *options, sw_error *error);
SW_MUST_USE sw_status sw_session_clear(sw_session *session, uint32_t allocation, sw_error *error);

#endif
