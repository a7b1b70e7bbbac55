/* Host memory whose resident size follows what is live. malloc keeps freed blocks, and a recording on it can peak at
 * six times its live bytes, so a large block is a mapping of its own. */
#ifndef SW_REPLAY_HOST_BLOCKS_H
#define SW_REPLAY_HOST_BLOCKS_H

#include "slotwise/replay.h"

/* From here up, rounding to pages wastes an eighth at most. */
enum { SW_MAPPED_BLOCK_BYTES = 32 << 10 };

/* It has no context, and any thread may call it. */
extern const sw_block_source sw_host_blocks;

#endif
