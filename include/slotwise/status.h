/* How calls fail. The library never prints, exits or aborts, and failing allocates nothing. */
#ifndef SLOTWISE_STATUS_H
#define SLOTWISE_STATUS_H

#include "slotwise/api.h"

SW_BEGIN_DECLS

/* Each code is defined by what the caller should do next. */
typedef enum sw_status {
    SW_OK = 0,
    SW_INVALID_ARGUMENT = 1,  /* fix the argument or the input text */
    SW_INVALID_STATE = 2,     /* make the calls in another order, or close the object */
    SW_CAPACITY_EXCEEDED = 3, /* a size overflows 64 bits, or passes the region it must lie in: ask for less */
    SW_UNSUPPORTED = 4,       /* valid, but Slotwise cannot do it: take another way */
    SW_OUT_OF_MEMORY = 5,     /* free memory and retry */
    SW_LIMIT_EXCEEDED = 6,    /* the input passes a bound in limits.h: split it */
    SW_IO_ERROR = 7,          /* fix the path, the permissions or the disk */
    SW_CORRUPT = 8,           /* the bytes are truncated or altered: obtain them again */
    SW_INCOMPATIBLE = 9,      /* made for another architecture or version: rebuild, or keep them apart */
    SW_UNSAFE_PLAN = 10,      /* buffers that may be live together share bytes: move one, or order their tasks */
    SW_DOES_NOT_FIT = 11,     /* nothing was found within the capacity: raise it, or the effort */
    SW_NOT_FOUND = 12,        /* nothing has that name: fix it, or provide the thing */
    SW_BUSY = 13,             /* retry once other work or a capture has let go */
    SW_STALE = 14,            /* the generation has ended: register again */
    SW_DEVICE_ERROR = 15,     /* the device or a kernel failed: see the message */
    SW_UNAVAILABLE = 16       /* a driver or library is missing on this machine: install it */
} sw_status;

#define SW_ERROR_MESSAGE_BYTES 2048

/* The caller's storage for a failure's details. Written only on failure. The message may quote names from the input
 * byte for byte, so escape it before it reaches a terminal or a page. */
typedef struct sw_error {
    sw_status status;
    char message[SW_ERROR_MESSAGE_BYTES];
} sw_error;

/* Receives warnings, on the thread that made the call. The message lives until `notify` returns. A NULL `notify`
 * discards them. */
typedef struct sw_warnings {
    void (*notify)(void *context, const char *message);
    void *context;
} sw_warnings;

/* Lets a program word, in its own syntax, a setting that a message asks for. `field` is the member of the library's
 * struct, such as "dims". `name` and `value` may be NULL. `spell` writes a terminated text of at most `room` bytes; if
 * it is NULL, the library writes dims["batch"]=N. */
typedef struct sw_speller {
    void (*spell)(void *context, const char *field, const char *name, const char *value, char *out_text, size_t room);
    void *context;
} sw_speller;

/* Receives text in pieces, which never split a UTF-8 character. Answering false ends the call with SW_IO_ERROR. */
typedef struct sw_text_sink {
    bool (*write)(void *context, const char *text, size_t bytes);
    void *context;
} sw_text_sink;

/* The code's name without its prefix, such as "CAPACITY_EXCEEDED". Static storage; any thread. */
SW_API const char *sw_status_name(sw_status status);

SW_END_DECLS

#endif
