/* The most static shared memory that a PTX kernel can take once it is compiled. SW_NONE means that there is no bound.
 */
#ifndef SW_ADMISSION_CODE_READ_PTX_SHARED_H
#define SW_ADMISSION_CODE_READ_PTX_SHARED_H

#include "admission/code/read/ptx_parser.h"

/* The variables among the declarations that open a kernel's body, where compilers put those that only it uses. `body`
 * looks at the "{". */
uint32_t sw_ptx_own_shared(sw_ptx_parser body);

/* Each of the reader's kernels has its own variables in `shared_bytes`. Adds all the others of `text` that are no
 * kernel's own, since any kernel might use them. */
void sw_ptx_add_common_shared(sw_image_reader *reader, sw_span text, const sw_target *target);

#endif
