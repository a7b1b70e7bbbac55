/* All of Slotwise. A header that needs a library other than libslotwise names it in its first line. */
#ifndef SLOTWISE_SLOTWISE_H
#define SLOTWISE_SLOTWISE_H

#include "slotwise/admission.h"
#include "slotwise/allocator.h"
#include "slotwise/api.h"
#include "slotwise/argument.h"
#include "slotwise/backend.h"
#include "slotwise/bindings.h"
#include "slotwise/builder.h"
#include "slotwise/code.h"
#include "slotwise/contract.h"
#include "slotwise/cuda.h"
#include "slotwise/device.h"
#include "slotwise/formats.h"
#include "slotwise/graph.h"
#include "slotwise/invocation.h"
#include "slotwise/kernel.h"
#include "slotwise/layout.h"
#include "slotwise/limits.h"
#include "slotwise/onnx.h"
#include "slotwise/onnx_run.h"
#include "slotwise/pack.h"
#include "slotwise/plan.h"
#include "slotwise/profile.h"
#include "slotwise/regions.h"
#include "slotwise/sim.h"
#include "slotwise/slot.h"
#include "slotwise/status.h"
#include "slotwise/version.h"
#include "slotwise/witness.h"

#endif
