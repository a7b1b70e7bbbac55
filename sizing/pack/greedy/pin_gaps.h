/* Stacks the blocks in the gaps that the pins leave at all times, largest first, and what is left on top. No two share
 * an address, so this is of use only where most are live together. There a skyline leaves the gaps empty, and the fits
 * pass every gap for every block. */
#ifndef SW_SIZING_PACK_GREEDY_PIN_GAPS_H
#define SW_SIZING_PACK_GREEDY_PIN_GAPS_H

#include "sizing/pack/problem/job.h"

/* Offers the job that packing, if it is lower. False when memory runs out. */
SW_MUST_USE bool sw_fill_pin_gaps(sw_job *job);

#endif
