/* Finds each kernel's best image for one device, unpacking as little of the binary as it can. */
#ifndef SW_ADMISSION_SURVEY_H
#define SW_ADMISSION_SURVEY_H

#include "admission/code/binary.h"
#include "base/table.h"
#include "slotwise/admission.h"

/* In rising order. */
typedef enum sw_standing {
    SW_STANDING_ABSENT,     /* a graph names it, and nothing that was read has it */
    SW_STANDING_OTHER_ARCH, /* only for other devices */
    SW_STANDING_OLD_DRIVER, /* for this device, but not its driver */
    SW_STANDING_DAMAGED,    /* it might suit, but a driver may refuse its container */
    SW_STANDING_UNSURE,     /* the profile or the vendor does not say whether it suits */
    SW_STANDING_LOADS
} sw_standing;

typedef struct sw_candidate {
    const char *name;
    bool wanted; /* a graph names it, or there is no graph */
    sw_standing standing;
    const sw_code_object *object; /* its best image; NULL while it is absent */
    const sw_code_kernel *kernel;
    const char *archs; /* while it is only for other devices: which */
    uint32_t blocked;  /* bit N: an obstacle on axis N has been recorded */
} sw_candidate;

typedef struct sw_survey {
    sw_binary binary; /* its pool holds the survey too */
    const sw_profile *device;
    bool has_graphs;
    SW_VECTOR(sw_candidate) candidates; /* the wanted ones first */
    size_t wanted_count;
    sw_table by_name;
    bool *absorbed; /* for each image */
    bool *served;   /* for each container: one of its kernels loads */
    bool *damaged;  /* for each container: a driver may stumble in it */
    sw_gaps gaps;   /* those that might hide code for the device */
    uint32_t unlisted_count;
    bool left_packed; /* the budget for naming ran out */
} sw_survey;

/* Close the survey's binary whether or not this succeeds. It borrows from the request. */
SW_MUST_USE sw_status sw_survey_binary(sw_survey *survey, const sw_admission_request *request, sw_error *error);

/* The candidate for a kernel that a graph names. */
sw_candidate *sw_survey_candidate(const sw_survey *survey, const char *kernel);

#endif
