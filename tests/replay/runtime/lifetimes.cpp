// The hook under the C++ interface, with everything released in each order. Its argument is examples/model.onnx.
#include <onnxruntime_cxx_api.h>
#include <slotwise/onnxruntime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <set>

#define REQUIRE(condition) ((condition) ? (void)0 : (std::printf("%s: %s\n", #condition, error.message), std::exit(1)))

static sw_error error;

static Ort::Value run(Ort::Session &session, int64_t batch) {
    Ort::AllocatorWithDefaultOptions host;
    std::vector<int64_t> shape = session.GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape();
    shape[0] = batch;
    Ort::Value x = Ort::Value::CreateTensor<float>(host, shape.data(), shape.size());
    std::fill_n(x.GetTensorMutableData<float>(), x.GetTensorTypeAndShapeInfo().GetElementCount(), 0.5F);
    auto input = session.GetInputNameAllocated(0, host), output = session.GetOutputNameAllocated(0, host);
    const char *inputs[] = {input.get()}, *outputs[] = {output.get()};
    return std::move(session.Run({}, inputs, &x, 1, outputs, 1)[0]);
}

static Ort::Value run_in_slot(sw_ort_hook *hook, Ort::Session &session, int64_t batch) {
    REQUIRE(sw_ort_begin(hook, nullptr, &error) == SW_OK);
    Ort::Value y = run(session, batch);
    REQUIRE(sw_ort_end(hook, &error) == SW_OK);
    return y;
}

static bool equal(const Ort::Value &a, const Ort::Value &b) {
    const float *first = a.GetTensorData<float>();
    return std::equal(first, first + a.GetTensorTypeAndShapeInfo().GetElementCount(), b.GetTensorData<float>());
}

int main(int, char **argv) {
    Ort::Env env(ORT_LOGGING_LEVEL_FATAL);
    Ort::Session plain(env, argv[1], Ort::SessionOptions());
    Ort::Value expected = run(plain, 8);
    std::set<sw_ort_hook *> hooks;
    int order[] = {0, 1, 2};
    do {
        sw_ort_options options = {sizeof options, SW_REPLAY_STRICT, argv[1]};
        sw_ort_hook *hook;
        REQUIRE(sw_ort_create(OrtGetApiBase(), &options, &hook, &error) == SW_OK);
        hooks.insert(hook);
        Ort::SessionOptions session_options;
        REQUIRE(sw_ort_attach(hook, env, session_options, &error) == SW_OK);
        REQUIRE(sw_ort_attach(hook, env, nullptr, &error) == SW_BUSY);
        auto session = std::make_unique<Ort::Session>(env, argv[1], session_options);
        sw_ort_detach(hook);

        std::vector<Ort::Value> kept;
        for (int i = 0; i < 3; i++) {
            kept.push_back(run_in_slot(hook, *session, 8));
        }
        kept.push_back(run_in_slot(hook, *session, 0));
        kept.push_back(run(*session, 8)); // outside any step
        sw_replay_stats stats = sw_replay_get_stats(sw_ort_replay(hook));
        REQUIRE(stats.hits > 0 && stats.misses == 0);

        REQUIRE(sw_ort_begin(hook, nullptr, &error) == SW_OK);
        try {
            run(*session, 32);
            REQUIRE(!"a strict slot held a larger run");
        } catch (const Ort::Exception &) {
            REQUIRE(sw_ort_cancel(hook, &error) == SW_DOES_NOT_FIT);
        }
        kept.push_back(run_in_slot(hook, *session, 8));

        for (int what : order) {
            REQUIRE(std::all_of(kept.begin(), kept.end(), [&](const Ort::Value &y) { return equal(y, expected); }));
            if (what == 0) {
                sw_ort_destroy(hook);
                REQUIRE(session == nullptr || equal(run(*session, 8), expected));
            } else if (what == 1) {
                session.reset();
            } else {
                kept.clear();
            }
        }
    } while (std::next_permutation(order, order + 3));
    REQUIRE(hooks.size() == 1); // each was free for the next
}
