/* Alone in its file, so that a fuzzer can link the rest with a main of its own. */
#include "tests/support/check.h"

int main(int argc, char **argv) {
    return test_run_all(argc, argv);
}
