#include "base/file.h"
#include "slotwise/admission.h"
#include "slotwise/sim.h"
#include "tests/support/check.h"

TEST(every_builtin_card_is_found_by_its_name) {
    sw_profile card;
    sw_profile found;
    uint32_t count = 0;
    for (; sw_profile_builtin(count, &card); count++) {
        CHECK_OK(sw_profile_find(card.name, &found, &test_error));
        CHECK_TEXT(found.arch, card.arch);
        CHECK(found.memory_bytes == card.memory_bytes && card.memory_bytes != SW_UNKNOWN);
        CHECK(card.host_memory_bytes == SW_UNKNOWN && card.driver_version == 0);
    }
    CHECK(count > 1);
}

TEST(an_open_device_describes_itself_and_this_host) {
    sw_device *device;
    CHECK_OK(sw_sim_create(&(sw_sim_options){sizeof(sw_sim_options), .memory_bytes = 12345}, &device, &test_error));
    sw_profile profile = sw_profile_of_device(device);
    sw_device_release(device);
    CHECK_TEXT(profile.runtimes, "sim");
    CHECK_EQ(profile.memory_bytes, 12345);
    CHECK_EQ(profile.host_threads, sw_profile_of_host().host_threads);
}

static sw_status write_text(void *text, FILE *stream, sw_error *error) {
    (void)error;
    (void)fputs(text, stream);
    return SW_OK;
}

TEST(what_a_file_leaves_out_is_unknown_and_its_name_is_the_files) {
    sw_profile profile;
    const char *path = test_scratch_path("card.json");
    CHECK_REFUSED(sw_profile_load(path, &profile, &test_error), SW_IO_ERROR, "card.json");
    CHECK_OK(sw_file_replace(path, write_text, "{\"memory_bytes\": 4096}", &test_error));
    CHECK_OK(sw_profile_load(path, &profile, &test_error));
    CHECK_CONTAINS(profile.name, "card");
    CHECK_EQ(profile.memory_bytes, 4096);
    const sw_profile unknown = sw_profile_unknown();
    CHECK(profile.shared_bytes == SW_UNKNOWN && unknown.shared_bytes == SW_UNKNOWN);
    CHECK(unknown.memory_bytes == SW_UNKNOWN && unknown.arch[0] == '\0' && unknown.driver_version == 0);
}

TEST(a_driver_version_is_cudas_and_not_the_drivers_own) {
    uint32_t version = 0;
    CHECK_REFUSED(sw_profile_read_driver_version("550.54", &version, &test_error), SW_INVALID_ARGUMENT, "12.4");
    CHECK_REFUSED(sw_profile_read_driver_version(NULL, &version, &test_error), SW_INVALID_ARGUMENT, "needs a text");
    CHECK_REFUSED(sw_profile_read_driver_version("12.4", NULL, &test_error), SW_INVALID_ARGUMENT, "needs a text");
    CHECK_EQ(version, 0);
    CHECK_OK(sw_profile_read_driver_version("12.4", &version, &test_error));
    CHECK_EQ(version, 12040);
}

TEST(axes_can_be_counted_through_by_name) {
    CHECK_TEXT(sw_axis_name(SW_AXIS_LARGEST_ALLOCATION), "largest_allocation");
    sw_axis axis = SW_AXIS_MEMORY;
    while (sw_axis_name(axis) != NULL) {
        axis++;
    }
    CHECK(axis > SW_AXIS_PARAMETERS);
}
