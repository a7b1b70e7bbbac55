/* A slot's registry, kept on the host, and its runs that have not yet been seen to end.
 *
 * The host queues every run, even a replay, so it admits them too, and a refused one queues nothing. Reading the
 * device's registry for that would mean waiting for the device. So the ledger has the registry, and copies to and from
 * the registry's addresses pass through it. Any thread may call these. */
#ifndef SW_DEVICES_OPENCL_LEDGER_H
#define SW_DEVICES_OPENCL_LEDGER_H

#include "abi/packet.h"
#include "devices/opencl/driver.h"
#include "slotwise/backend.h"

typedef struct sw_opencl_ledger sw_opencl_ledger;

/* Those of one device. */
typedef struct sw_opencl_ledgers {
    const sw_opencl_driver *driver;
    pthread_mutex_t lock; /* guards the list */
    sw_opencl_ledger *first;
} sw_opencl_ledgers;

typedef struct sw_opencl_pending_run {
    ocl_event end;
    const sw_executable *executable;
    sw_origin origin; /* its stream is retained */
    bool holds;       /* the executable, as a replay does */
} sw_opencl_pending_run;

/* Reads the registry through `copier`. The ledger lies in `pool`. */
SW_MUST_USE sw_status sw_opencl_ledger_open(sw_opencl_ledgers *all, ocl_queue copier, const sw_slot_memory *memory,
                                            sw_pool *pool, sw_opencl_ledger **out_ledger, sw_error *error);
/* Every executable must have been forgotten. */
void sw_opencl_ledger_close(sw_opencl_ledger *ledger);

/* These three need the slot's turn. */

/* Gives the end of the latest run that is pending, or NULL; the caller releases it. If too many are pending, it first
 * waits for the oldest. */
SW_MUST_USE sw_status sw_opencl_ledger_make_room(sw_opencl_ledger *ledger, ocl_event *out_latest, sw_error *error);
/* Whether the run may go ahead. If not, it has been reported and counted. */
bool sw_opencl_ledger_admits(sw_opencl_ledger *ledger, const sw_executable *executable, const sw_packet *packet,
                             uint64_t packet_bytes, sw_origin origin);
/* Takes over the references to the run's event and stream. */
void sw_opencl_ledger_add(sw_opencl_ledger *ledger, sw_opencl_pending_run run);

/* Waits for the executable's pending runs, and counts them. */
SW_MUST_USE sw_status sw_opencl_ledger_await(sw_opencl_ledger *ledger, const sw_executable *executable,
                                             sw_error *error);
/* The same before the executable goes. Runs that cannot be waited for are dropped. */
void sw_opencl_ledger_forget(sw_opencl_ledger *ledger, const sw_executable *executable);

/* Counts the runs that have ended, and lets go of their executables. */
void sw_opencl_ledgers_collect(sw_opencl_ledgers *all);

/* The first tells whether those device bytes lie within one registry. The second does
 * the part of a copy that lies in any. */
bool sw_opencl_ledgers_cover(sw_opencl_ledgers *all, const void *address, uint64_t bytes);
SW_MUST_USE sw_status sw_opencl_ledgers_copy(sw_opencl_ledgers *all, sw_copy_direction direction, void *to,
                                             const void *from, uint64_t bytes, sw_error *error);

#endif
