/* load DECODER.onnx: a whole loader. Prefill and decode share one slot and one cache, and a short prompt is continued.
 */
#include "examples/must.h"
#include "slotwise/session.h"

enum { PREFILL, DECODE, PROMPT = 5, CONTEXT = 16, VOCABULARY = 256 };

int main(int argc, char **argv) {
    sw_dim dims[] = {
        {"batch_size", 1}, {"kv_cache_dim", 16}, {"past_sequence_length", CONTEXT}, {"total_sequence_length", CONTEXT}};
    sw_bucket buckets[] = {{&(sw_dim){"sequence_length", PROMPT}, 1}, {&(sw_dim){"sequence_length", 1}, 1}};
    sw_bindings bindings = {sizeof bindings, 4, dims, .kernels = SW_KERNELS_BUILTIN};
    sw_workload_input model = {.path = argc == 2 ? argv[1] : NULL};
    sw_workload_request request = {sizeof request, 1, &model, buckets, .bucket_count = 2, .bindings = &bindings};
    sw_workload *workload;
    sw_session *session;
    must(sw_workload_open(&request, &workload, &error));
    must(sw_session_open(workload, NULL, &session, &error)); /* every allocation, upload and capture */
    sw_workload_close(workload);

    int64_t tokens[CONTEXT + 1] = {1, 2, 3, 4, 5};
    int64_t mask[CONTEXT] = {1, 1, 1, 1};
    float logits[PROMPT][VOCABULARY];
    for (uint32_t graph = PREFILL, fresh = PROMPT, end = PROMPT; end <= CONTEXT; graph = DECODE, fresh = 1, end++) {
        mask[end - 1] = 1;
        must(sw_session_write(session, graph, "input_ids", &tokens[end - fresh], fresh * sizeof *tokens, &error));
        must(sw_session_write(session, graph, "attention_mask", mask, sizeof mask, &error));
        must(sw_session_run(session, graph, NULL, &error));
        must(sw_session_read(session, graph, "logits", logits, fresh * sizeof *logits, &error));
        for (int i = 0; i < VOCABULARY; i++) {
            tokens[end] = logits[fresh - 1][i] > logits[fresh - 1][tokens[end]] ? i : tokens[end];
        }
        printf("%" PRId64 "\n", tokens[end]);
    }
    must(sw_session_close(session, &error));
}
