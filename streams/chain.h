/* The three stream roles, and the chain of events that joins them in a launch (drawn in backend.h). */
#ifndef SW_STREAMS_CHAIN_H
#define SW_STREAMS_CHAIN_H

#include "streams/device.h"

enum { SW_CHAIN_EVENTS = 4 };

/* Checks the roles from `first` on: distinct streams of `device`, each in its role. */
SW_MUST_USE sw_status sw_roles_check(const sw_device *device, const sw_streams *streams, sw_stream_role first,
                                     sw_error *error);

/* After a failure it joins again what streams it can, and reports the first error. */
SW_MUST_USE sw_status sw_chain_enqueue(const sw_event events[SW_CHAIN_EVENTS], sw_stream caller,
                                       const sw_launch *launch, sw_error *error);

#endif
