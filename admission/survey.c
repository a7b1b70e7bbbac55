#include "admission/survey.h"

#include "admission/arch.h"
#include "admission/code/find/open.h"
#include "admission/code/read/images.h"
#include "base/options.h"

enum {
    NAMING_BUDGET_BYTES = 32 << 20, /* about 25 ms of unpacking, and all there is of most libraries */
    LONGEST_ARCH_LIST = 160
};

static sw_candidate *find_or_add(sw_survey *survey, const char *name, bool wanted) {
    sw_pool *pool = &survey->binary.pool;
    uint32_t next = (uint32_t)survey->candidates.count;
    uint32_t index = sw_table_add_name(pool, &survey->by_name, name, next);
    if (index == SW_NONE ||
        (index == next && !SW_PUSH(pool, &survey->candidates, (sw_candidate){.name = name, .wanted = wanted}))) {
        return NULL;
    }
    survey->wanted_count += index == next && wanted;
    return &survey->candidates.items[index];
}

sw_candidate *sw_survey_candidate(const sw_survey *survey, const char *kernel) {
    return &survey->candidates.items[sw_table_find_name(&survey->by_name, kernel)];
}

static const char *describe_object(sw_pool *pool, const sw_code_object *object) {
    return sw_pool_format(pool, "%s%s%s%s", object->arch, object->features[0] != '\0' ? ":" : "", object->features,
                          object->kind == SW_CODE_PTX ? " PTX" : "");
}

static sw_standing standing_of(const sw_survey *survey, const sw_code_object *object) {
    const sw_profile *device = survey->device;
    sw_arch_fit fit = sw_arch_runs(object->kind, object->arch, object->features, device->arch);
    if (fit == SW_FIT_NO) {
        return SW_STANDING_OTHER_ARCH;
    }
    if (device->driver_version != 0 && object->driver_version > device->driver_version) {
        return SW_STANDING_OLD_DRIVER;
    }
    if (survey->damaged[object->container]) {
        return SW_STANDING_DAMAGED;
    }
    return fit == SW_FIT_YES ? SW_STANDING_LOADS : SW_STANDING_UNSURE;
}

/* As a driver chooses: machine code before PTX, and the newest architecture that fits. */
static uint64_t preference(sw_standing standing, const sw_code_object *object) {
    if (standing == SW_STANDING_OLD_DRIVER) {
        return (uint64_t)standing << 40 | (UINT32_MAX - object->driver_version);
    }
    return (uint64_t)standing << 40 | (uint64_t)(object->kind != SW_CODE_PTX) << 32 | sw_arch_sm(object->arch);
}

static bool is_listed(const char *list, const char *item) {
    size_t length = strlen(item);
    for (const char *at = strstr(list, item); at != NULL; at = strstr(at + 1, item)) {
        if (at[length] == '\0' || at[length] == ',') {
            return true;
        }
    }
    return false;
}

static bool note_other_arch(sw_pool *pool, sw_candidate *candidate, const char *arch) {
    if (candidate->archs == NULL) {
        candidate->archs = arch;
    } else if (strlen(candidate->archs) < LONGEST_ARCH_LIST && !is_listed(candidate->archs, arch)) {
        candidate->archs = sw_pool_format(pool, "%s, %s", candidate->archs, arch);
    }
    return candidate->archs != NULL;
}

static bool absorb_object(sw_survey *survey, const sw_code_object *object) {
    sw_pool *pool = &survey->binary.pool;
    sw_standing standing = standing_of(survey, object);
    uint64_t rank = preference(standing, object);
    const char *arch = describe_object(pool, object);
    survey->served[object->container] |= standing == SW_STANDING_LOADS && object->kernel_count > 0;
    for (uint32_t i = 0; i < object->kernel_count && arch != NULL; i++) {
        sw_candidate *candidate = find_or_add(survey, object->kernels[i].name, !survey->has_graphs);
        if (candidate == NULL) {
            return false;
        }
        if (candidate->object == NULL || rank > preference(candidate->standing, candidate->object)) {
            candidate->standing = standing;
            candidate->object = object;
            candidate->kernel = &object->kernels[i];
        }
        if (candidate->wanted && candidate->standing == SW_STANDING_OTHER_ARCH &&
            !note_other_arch(pool, candidate, arch)) {
            return false;
        }
    }
    return arch != NULL;
}

/* From its header alone. What cannot be read at all is judged as PTX, which reaches furthest. */
static bool might_suit(const sw_survey *survey, const sw_image *image) {
    if (image->leftover || image->arch[0] == '\0') {
        return !image->leftover;
    }
    sw_code_kind kind = image->content == SW_CONTENT_CUBIN ? SW_CODE_CUBIN : SW_CODE_PTX;
    return sw_arch_runs(kind, image->arch, "", survey->device->arch) != SW_FIT_NO;
}

/* A driver chooses an image by its header, and may not go on to another if that one is damaged. A bundle is one image
 * here, though its entries are loaded one by one. */
static void note_damage(sw_survey *survey) {
    for (size_t i = 0; i < survey->binary.images.count; i++) {
        const sw_image *image = &survey->binary.images.items[i];
        bool is_corrupt = image->status == SW_CORRUPT && image->content != SW_CONTENT_BUNDLE;
        survey->damaged[image->container] |= image->in_damaged_fatbin || (is_corrupt && might_suit(survey, image));
    }
}

static sw_status read_selected(sw_survey *survey, sw_error *error) {
    SW_TRY(sw_binary_read(&survey->binary, error));
    note_damage(survey);
    for (size_t i = 0; i < survey->binary.images.count; i++) {
        const sw_image *image = &survey->binary.images.items[i];
        if (image->state != SW_IMAGE_READ || survey->absorbed[i]) {
            continue;
        }
        survey->absorbed[i] = true;
        for (uint32_t j = 0; j < image->object_count; j++) {
            if (!absorb_object(survey, &image->objects[j])) {
                return sw_fail_memory(error);
            }
        }
    }
    return SW_OK;
}

static bool every_wanted_loads(const sw_survey *survey) {
    for (size_t i = 0; i < survey->wanted_count; i++) {
        if (survey->candidates.items[i].standing != SW_STANDING_LOADS) {
            return false;
        }
    }
    return true;
}

static sw_status read_machine_code(sw_survey *survey, sw_error *error) {
    for (size_t i = 0; i < survey->binary.images.count; i++) {
        sw_image *image = &survey->binary.images.items[i];
        bool from_fatbin = image->arch[0] != '\0';
        if ((image->content == SW_CONTENT_CUBIN || !from_fatbin) && might_suit(survey, image)) {
            image->state = SW_IMAGE_SELECTED;
        }
    }
    return read_selected(survey, error);
}

/* Without a graph, PTX matters only where its container has no machine code for the device. */
static sw_status read_fallbacks(sw_survey *survey, sw_error *error) {
    for (size_t i = 0; i < survey->binary.images.count; i++) {
        sw_image *image = &survey->binary.images.items[i];
        if (image->state == SW_IMAGE_UNREAD && (survey->has_graphs || !survey->served[image->container]) &&
            might_suit(survey, image)) {
            image->state = SW_IMAGE_SELECTED;
        }
    }
    return read_selected(survey, error);
}

static bool is_worth_naming(const sw_image *image) {
    return image->state == SW_IMAGE_UNREAD && !image->leftover &&
           (image->content == SW_CONTENT_CUBIN || image->content == SW_CONTENT_PTX);
}

/* Selects the rest of each container that is, or is not, `served`, while whole containers fit the budget. */
static void select_for_naming(sw_survey *survey, bool served, uint64_t *budget) {
    sw_image *images = survey->binary.images.items;
    size_t count = survey->binary.images.count;
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint32_t container = images[first].container;
        uint64_t bytes = 0;
        for (; end < count && images[end].container == container; end++) {
            bytes += is_worth_naming(&images[end]) ? SW_MIN(images[end].bytes, UINT32_MAX) : 0;
        }
        if (survey->served[container] != served) {
            continue;
        }
        if (bytes > *budget) {
            survey->unlisted_count += !served;
            survey->left_packed = true;
            continue;
        }
        *budget -= bytes;
        for (size_t i = first; i < end; i++) {
            images[i].state = is_worth_naming(&images[i]) ? SW_IMAGE_SELECTED : images[i].state;
        }
    }
}

static sw_status read_for_naming(sw_survey *survey, bool everything, sw_error *error) {
    uint64_t budget = everything ? UINT64_MAX : NAMING_BUDGET_BYTES;
    select_for_naming(survey, false, &budget);
    select_for_naming(survey, true, &budget);
    return read_selected(survey, error);
}

static bool want_kernels(sw_survey *survey, const sw_admission_request *request) {
    for (size_t i = 0; i < request->plan_count; i++) {
        const sw_graph_info *graph = sw_graph_get_info(sw_plan_graph(request->plans[i]));
        for (uint32_t j = 0; j < graph->kernel_count; j++) {
            if (find_or_add(survey, graph->kernels[j], true) == NULL) {
                return false;
            }
        }
    }
    return true;
}

static sw_status read_in_rounds(sw_survey *survey, const sw_admission_request *request, sw_error *error) {
    sw_binary *binary = &survey->binary;
    if (!SW_NEW(&binary->pool, survey->absorbed, binary->images.count) ||
        !SW_NEW(&binary->pool, survey->served, binary->container_count) ||
        !SW_NEW(&binary->pool, survey->damaged, binary->container_count) || !want_kernels(survey, request)) {
        return sw_fail_memory(error);
    }
    SW_TRY(read_machine_code(survey, error));
    if (!survey->has_graphs || !every_wanted_loads(survey)) {
        SW_TRY(read_fallbacks(survey, error));
    }
    if (!survey->has_graphs || !every_wanted_loads(survey)) {
        SW_TRY(read_for_naming(survey, (request->flags & SW_ADMISSION_LIST_ALL) != 0, error));
    }
    survey->gaps = binary->gaps;
    for (size_t i = 0; i < binary->images.count; i++) {
        const sw_image *image = &binary->images.items[i];
        if (might_suit(survey, image) && !sw_binary_add_image_gap(binary, &survey->gaps, image)) {
            return sw_fail_memory(error);
        }
    }
    return sw_binary_check_usable(binary, error);
}

sw_status sw_survey_binary(sw_survey *survey, const sw_admission_request *request, sw_error *error) {
    *survey = (sw_survey){.device = request->device, .has_graphs = request->plan_count > 0};
    sw_code_options given;
    SW_TRY(SW_READ_STRUCT(sw_code_options, request->code_options, &given, error));
    sw_code_options options = {
        .struct_size = sizeof options, .flags = given.flags, .threads = given.threads, .allocator = request->allocator};
    SW_TRY(sw_binary_open(&survey->binary, request->code_path, (sw_span){request->code, request->code_bytes}, &options,
                          error));
    survey->binary.bounds_ptx_shared = survey->has_graphs;
    sw_status status = read_in_rounds(survey, request, error);
    if (status != SW_OK && request->code_path != NULL) {
        sw_error_prefix(error, "%s", request->code_path);
    }
    return status;
}
