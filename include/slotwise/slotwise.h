/* All of Slotwise. A header that needs a library other than libslotwise names it in its first line. */
#ifndef SLOTWISE_SLOTWISE_H
#define SLOTWISE_SLOTWISE_H

#include "slotwise/allocator.h"
#include "slotwise/api.h"
#include "slotwise/argument.h"
#include "slotwise/builder.h"
#include "slotwise/formats.h"
#include "slotwise/graph.h"
#include "slotwise/layout.h"
#include "slotwise/limits.h"
#include "slotwise/onnx.h"
#include "slotwise/pack.h"
#include "slotwise/plan.h"
#include "slotwise/regions.h"
#include "slotwise/status.h"
#include "slotwise/version.h"

#endif
