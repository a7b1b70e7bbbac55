/* Which code runs on which device. docs/reference/admission.md has the rules as a table. */
#ifndef SW_ADMISSION_ARCH_H
#define SW_ADMISSION_ARCH_H

#include "slotwise/code.h"

/* In rising order. */
typedef enum sw_arch_fit { SW_FIT_NO, SW_FIT_MAYBE, SW_FIT_YES } sw_arch_fit;

/* Whether code for `arch` with `features` runs on a device of `device_arch`, which may be "". */
sw_arch_fit sw_arch_runs(sw_code_kind kind, const char *arch, const char *features, const char *device_arch);

/* Whether a graph's word for an architecture, which may carry features, names that of the device. Unlike code, sm_80
 * does not stand for sm_86. */
sw_arch_fit sw_arch_names(const char *name, const char *device_arch);
/* Whether machine code built for that word runs on the device. */
sw_arch_fit sw_arch_targets(const char *name, const char *device_arch);

/* 90 for sm_90 and sm_90a; 0 for what is not NVIDIA's. */
uint32_t sw_arch_sm(const char *arch);
bool sw_arch_is_amd(const char *arch);

#endif
