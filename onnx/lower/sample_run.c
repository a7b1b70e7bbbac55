/* Sizes that depend on data and have no bound take the samples' lengths as one. These come from lowering the model a
 * second time with every sample trusted, which is done only once such a size is met. */
#include "onnx/lower/lower.h"

/* A node of a function or a loop is lowered many times, and keeps the most that it gave. */
typedef struct place {
    const onnx_node *top_node;
    const onnx_node *node;
    uint64_t output;
} place;

typedef struct record {
    place where;
    const char *input; /* the sample that decided */
    uint32_t rank;     /* SW_NONE if it varied */
    int64_t most[];
} record;

typedef struct onnx_sample_run {
    onnx_program program; /* whose pool holds the records */
    sw_status status;
    sw_table indices;
    SW_VECTOR(record *) records;
} onnx_sample_run;

static const onnx_value *deciding_sample(const onnx_program *program, uint32_t output) {
    const onnx_value *sample = program->latest_sample;
    const onnx_step *step = output != SW_NONE ? program->steps.items[program->steps.count - 1] : NULL;
    for (uint32_t i = 0; step != NULL && i < step->input_count; i++) {
        const onnx_value *input = step->inputs[i];
        bool was_read = input != NULL && (input->estimate != NULL || (i > 0 && input->tensor.data != NULL));
        sample = was_read && input->reliance == RELIES_ON_DATA ? input->sample : sample;
    }
    return sample;
}

sw_status sw_lower_record(onnx_program *program, const onnx_node *node, uint32_t output, uint32_t rank,
                          const onnx_extent *extents, sw_error *error) {
    if (program->purpose != FOR_THE_SAMPLE) {
        return SW_OK;
    }
    onnx_sample_run *run = program->sample_run;
    place where = {program->top_node, node, output};
    uint32_t index = sw_table_find(&run->indices, &where, sizeof where);
    record *kept = index != SW_NONE ? run->records.items[index] : NULL;
    if (kept == NULL) {
        SW_TRY(sw_lower_allocate(program, 1, sizeof *kept + rank * sizeof *kept->most, &kept, error));
        kept->where = where;
        kept->rank = rank;
        if (sw_table_add(&program->pool, &run->indices, &kept->where, sizeof where, (uint32_t)run->records.count) ==
                SW_NONE ||
            !SW_PUSH(&program->pool, &run->records, kept)) {
            return sw_fail_memory(error);
        }
    }
    const onnx_value *sample = deciding_sample(program, output);
    kept->input = sample != NULL ? sample->name : kept->input;
    kept->rank = kept->rank == rank ? rank : SW_NONE;
    for (uint32_t axis = 0; kept->rank == rank && axis < rank; axis++) {
        kept->most[axis] = SW_MAX(kept->most[axis], extents[axis].most);
    }
    return SW_OK;
}

/* Gives NULL where there are no samples to ask. A run that fails still serves the nodes before the failure. */
static sw_status start_run(onnx_program *program, onnx_sample_run **out_run, sw_error *error) {
    *out_run = program->purpose == FOR_SIZING ? program->sample_run : NULL;
    if (*out_run != NULL || program->purpose != FOR_SIZING || program->files.count == 0) {
        return SW_OK;
    }
    onnx_sample_run *run;
    SW_TRY(LOWER_NEW(program, run, 1, error));
    *out_run = program->sample_run = run;
    run->program = (onnx_program){
        .model = program->model, .bindings = program->bindings, .purpose = FOR_THE_SAMPLE, .sample_run = run};
    run->status = sw_lower_model(&run->program, NULL);
    return run->status == SW_OUT_OF_MEMORY ? sw_fail_memory(error) : SW_OK;
}

static sw_status note_sample(onnx_program *program, const char *input, const onnx_node *node, const char *advice,
                             sw_error *error) {
    return sw_lower_note(
        program, true, error,
        "they hold for this sample of input \"%.256s\" only, since node \"%.256s\" depends on its data%s", input,
        sw_onnx_node_label(node), advice);
}

sw_status sw_lower_bound_by_sample(onnx_program *program, const onnx_node *node, uint32_t output, uint32_t rank,
                                   onnx_extent *extents, sw_error *error) {
    onnx_sample_run *run;
    SW_TRY(start_run(program, &run, error));
    if (run == NULL ||
        (run->status != SW_OK && (run->program.top_node == NULL || run->program.top_node <= program->top_node))) {
        return SW_OK;
    }
    uint32_t index = sw_table_find(&run->indices, &(place){program->top_node, node, output}, sizeof(place));
    const record *found = index != SW_NONE ? run->records.items[index] : NULL;
    if (found == NULL || found->rank != rank || found->input == NULL) {
        return SW_OK;
    }
    for (uint32_t axis = 0; axis < rank; axis++) {
        if (extents[axis].most == INT64_MAX) {
            extents[axis] = between(SW_MIN(extents[axis].least, found->most[axis]), found->most[axis]);
        }
    }
    return note_sample(program, found->input, node, " and has no bound", error);
}

sw_status sw_lower_fall_back_on_sample(onnx_program *program, sw_status failure, sw_error *error) {
    onnx_sample_run *run = NULL;
    SW_TRY(program->withheld ? start_run(program, &run, error) : SW_OK);
    if (run == NULL || run->status != SW_OK || run->program.latest_sample == NULL) {
        return failure;
    }
    const onnx_node *node = program->top_node;
    onnx_program sampled = run->program;
    sw_onnx_release_program(program);
    *program = sampled;
    program->sample_run = NULL;
    program->sampled = true;
    return note_sample(program, program->latest_sample->name, node, "", error);
}

void sw_lower_release_sample_run(onnx_program *program) {
    if (program->sample_run != NULL) {
        sw_onnx_release_program(&program->sample_run->program);
        program->sample_run = NULL;
    }
}
