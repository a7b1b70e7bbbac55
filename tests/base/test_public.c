#include <stdio.h>
#include <string.h>

#include "slotwise/version.h"
#include "tests/support/check.h"

TEST(the_library_is_the_release_of_its_headers) {
    char expected[32];
    (void)snprintf(expected, sizeof expected, "%d.%d.%d", SW_VERSION_MAJOR, SW_VERSION_MINOR, SW_VERSION_PATCH);
    CHECK_TEXT(sw_version(), expected);
}

TEST(each_status_has_a_name_of_its_own) {
    CHECK_TEXT(sw_status_name(SW_OK), "OK");
    CHECK_TEXT(sw_status_name(SW_CAPACITY_EXCEEDED), "CAPACITY_EXCEEDED");
    CHECK_TEXT(sw_status_name((sw_status)1000), "UNKNOWN");
    for (sw_status status = SW_OK; status <= SW_UNAVAILABLE; status++) {
        for (sw_status later = status + 1; later <= SW_UNAVAILABLE + 1; later++) {
            CHECK(strcmp(sw_status_name(status), sw_status_name(later)) != 0);
        }
    }
}
