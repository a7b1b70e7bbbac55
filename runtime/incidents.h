/* A slot's failed and refused runs: whose each is, and who has been told of it. Any thread. */
#ifndef SW_RUNTIME_INCIDENTS_H
#define SW_RUNTIME_INCIDENTS_H

#include <pthread.h>

#include "base/pool.h"
#include "slotwise/backend.h"

typedef enum sw_incident_kind { SW_INCIDENT_FAILURE, SW_INCIDENT_REFUSAL, SW_INCIDENT_KINDS } sw_incident_kind;

/* The runs of one kind whose origin is not known: a device only counted them, or every account was in use. */
typedef struct sw_unclaimed {
    uint64_t count;
    uint64_t told;    /* how many of them someone has heard of */
    uint64_t told_at; /* the generation at which that last grew */
    sw_error latest;
} sw_unclaimed;

/* It has its own lock, since a device reports while the slot's is held by a call that waits for the device. */
typedef struct sw_incidents {
    pthread_mutex_t lock;
    sw_pool pool;
    uint64_t serial;                      /* of the latest report */
    uint64_t reported[SW_INCIDENT_KINDS]; /* runs that have an account */
    struct sw_account *accounts;          /* the latest first */
    SW_VECTOR(struct sw_account) room;
    sw_unclaimed unclaimed[SW_INCIDENT_KINDS];
    SW_VECTOR(struct sw_listener) listeners;
} sw_incidents;

/* Which runs a check asks about. */
typedef enum sw_scope { SW_SCOPE_SLOT, SW_SCOPE_THREAD, SW_SCOPE_STREAM } sw_scope;

/* False when memory runs out. Free it either way. */
SW_MUST_USE bool sw_incidents_init(sw_incidents *incidents, const sw_allocator *allocator);
void sw_incidents_free(sw_incidents *incidents);

/* Allocates nothing. */
void sw_incidents_report(sw_incidents *incidents, sw_incident_kind kind, sw_origin origin, const sw_error *what);
/* Takes in the device's own count. What it has beyond the reports is unclaimed, and `latest` describes it. */
void sw_incidents_count(sw_incidents *incidents, sw_incident_kind kind, uint64_t total, const sw_error *latest);

/* Fails with what the calling thread has yet to hear in that scope: failures first, and refusals at the next call.
 * `stream` is NULL but for SW_SCOPE_STREAM. */
SW_MUST_USE sw_status sw_incidents_tell(sw_incidents *incidents, sw_scope scope, const void *stream, sw_error *error);

/* Counts every incident of that kind as heard of by someone. Answers how many were not, and describes the latest.
 * It leaves out that of `known_launch`, an sw_origin's number or 0. */
uint64_t sw_incidents_take_unheard(sw_incidents *incidents, sw_incident_kind kind, uint64_t known_launch,
                                   sw_error *out_latest);

#endif
