/* total DECODER.onnx: the memory that prefill and decode need in one slot, and the longest context within 1 GiB. */
#include "examples/must.h"
#include "slotwise/fit.h"

int main(int argc, char **argv) {
    sw_bucket buckets[] = {{(sw_dim[]){{"batch", 1}, {"seq", 64}, {"past", 0}, {"total", 64}}, 4},
                           {(sw_dim[]){{"batch", 1}, {"seq", 1}, {"past", 511}, {"total", 512}}, 4}};
    sw_workload_input model = {.path = argc == 2 ? argv[1] : NULL};
    sw_workload_request request = {sizeof request, 1, &model, .buckets = buckets, .bucket_count = 2};
    sw_workload *workload;
    sw_deployment *deployment;
    must(sw_workload_open(&request, &workload, &error));
    must(sw_workload_deploy(workload, &deployment, &error));
    printf("past=511 needs %" PRIu64 " bytes\n", sw_deployment_get_info(deployment)->total.bytes);
    sw_deployment_release(deployment);
    sw_workload_close(workload);

    buckets[1].dim_count = 2; /* the search gives decode its past and total */
    sw_fit_request search = {sizeof search, .budget_bytes = 1 << 30, .vary_count = 1, .tie_count = 1};
    search.vary = (const char *[]){"past"};
    search.ties = &(sw_tie){"total", "past + seq"};
    sw_fit fit;
    must(sw_workload_open(&request, &workload, &error));
    must(sw_workload_fit(workload, &search, &fit, NULL, &error));
    sw_workload_close(workload);
    printf("past=%" PRIu64 " needs %" PRIu64 " bytes\n", fit.value, fit.total.bytes);
    return !fit.found;
}
