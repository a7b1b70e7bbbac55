/* What a fragment in the manual may use without declaring it. */
#include <slotwise/slotwise.h>

extern sw_error error;
extern sw_graph *graph;
extern sw_plan *plan;
extern sw_sizes sizes[2];
extern sw_layout layout;
extern sw_device *device;
extern sw_stream stream, caller_stream;
extern sw_slot *slot;
extern sw_callable callable;
extern sw_launch_args args;
extern sw_capture capture;
extern void *address;
extern uint64_t bytes;
