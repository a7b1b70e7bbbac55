/* Stacks the blocks in the holes that the pins leave at all times, largest first, and what is left on top. No two share
 * an address, so this is of use only where most are live together. There a skyline leaves the holes empty, and the fits
 * pass every hole for every block. */
#ifndef SW_SIZING_PACK_HOLES_H
#define SW_SIZING_PACK_HOLES_H

#include "sizing/pack/job.h"

/* Offers the job that packing, if it is lower. False when memory runs out. */
SW_MUST_USE bool sw_fill_holes(sw_job *job);

#endif
