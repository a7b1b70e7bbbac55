/* The names of an sw_state_pair, which may each hold one `*`. */
#ifndef SW_BASE_STATE_PAIR_H
#define SW_BASE_STATE_PAIR_H

#include "base/pool.h"
#include "slotwise/bindings.h"

SW_MUST_USE sw_status sw_state_pair_check(const sw_state_pair *pair, sw_error *error);

/* Whether a checked pair fits the input. If so it writes the output's name, which must fit `room` too. */
bool sw_state_pair_output(const sw_state_pair *pair, const char *input, char *out_name, size_t room);

/* Replaces the list by a copy in the pool, with its names. A name that is NULL becomes empty. */
SW_MUST_USE sw_status sw_state_pairs_copy(sw_pool *pool, const sw_state_pair **pairs, uint32_t count, sw_error *error);

#endif
