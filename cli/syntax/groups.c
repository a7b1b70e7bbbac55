/* The options that several commands share. */
#include "cli/syntax/command.h"

static const cli_option model[] = {
    {"dim", CLI_TEXT, "NAME=N[,N...]", "values of a free dimension, one graph for each; several --dim multiply",
     .repeats = true},
    {"bucket", CLI_TEXT, "NAME=N[,NAME=N...]", "the dimensions of one graph; repeat it to list the graphs",
     .repeats = true},
    {"shape", CLI_TEXT, "INPUT=1x3x224x224", "the whole shape of an input", .repeats = true},
    {"inputs", CLI_PATH, "DIR", "take shapes, and the values that shapes depend on, from DIR/input_N.pb"},
    {"bound", CLI_TEXT, "NODE=N", "the most that a node's data-dependent length, or a Loop's trips, can be",
     .repeats = true},
    {"state", CLI_TEXT, "IN=OUT|none",
     "keep an output in its input's buffer, with one * on each side; none keeps even in-place caches apart",
     .repeats = true},
    {"kernels", CLI_TEXT, "NAME", "plan for these kernels: builtin (ONNX); tflm-reference, tflm-cmsis-nn or tflm-any"},
    {0}};

static const cli_option planning[] = {
    {"mode", CLI_CHOICE, "tight|balanced|parallel",
     "which ordering edges reuse may add: any (default), those that keep the depth, or none"},
    {"alias", CLI_CHOICE, "none|views|inplace",
     "what may share a source's bytes: nothing, reshapes, or also in-place kernels (default)"},
    {"reorder", CLI_FLAG, NULL, "also choose the task order that lowers the peak"},
    {"heap", CLI_TEXT, "SIZE|slot",
     "the shallowest plan within this heap, or within the one that the largest graph needs"},
    {"effort", CLI_CHOICE, "fast|default|max", "how long to search when the first placements miss the bound"},
    {"align", CLI_SIZE, "N", "round offsets and buffers up to this power of two (256; deps.json 1024; CSV 1)"},
    {0}};

static const cli_option total[] = {
    {"reserve", CLI_SIZE, "SIZE", "headroom for the driver and libraries, which is added to the total"}, {0}};

static const cli_option json[] = {{"json", CLI_FLAG, NULL, "print JSON for programs"}, {0}};

const cli_group cli_model_options = {"Models", model};
const cli_group cli_planning_options = {"Planning", planning};
const cli_group cli_total_options = {"The total", total};
const cli_group cli_json_options = {"Output", json};
