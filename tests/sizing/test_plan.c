#include <stdio.h>
#include <string.h>

#include "base/pool.h"
#include "tests/support/check.h"
#include "tests/support/sketch.h"

#define ENDS "x:input 256; y:output 256;"
#define TWO_BRANCHES(pin) ENDS "z:output 256; a 256 " pin "; b 256 " pin "; wa in x out a; ra in a out y; wb in x out b"

static sw_plan *plan;

static sw_status make(const char *text, sw_mode mode, sw_alias alias, uint32_t flags) {
    sw_plan_release(plan);
    plan = NULL;
    return test_sketch_plan(text, &(sw_plan_options){sizeof(sw_plan_options), mode, alias, .flags = flags}, &plan);
}

static sw_status make_default(const char *text) {
    return make(text, SW_MODE_TIGHT, SW_ALIAS_INPLACE, 0);
}

static sw_sizes sizes(void) {
    sw_sizes result;
    CHECK_OK(sw_plan_sizes(plan, &result));
    return result;
}

static const char *shared_by(const char *name) {
    const sw_graph *graph = sw_plan_graph(plan);
    uint32_t shares = sw_plan_get_info(plan)->placements[sw_graph_find_buffer(graph, name)].shares;
    return shares != SW_NONE ? sw_graph_buffer(graph, shares)->name : "nothing";
}

TEST(only_tight_mode_trades_depth_for_bytes) {
    const char *text = TWO_BRANCHES("") "; rb in b out z";
    CHECK_OK(make_default(text));
    const sw_plan_info *info = sw_plan_get_info(plan);
    CHECK(sizes().heap_bytes == 256 && info->heap_no_reuse == 512 && info->planned_depth == 4);
    CHECK(info->added_edge_count == 1 && info->added_edges[0].from == 1 && info->added_edges[0].to == 2);
    for (sw_mode mode = SW_MODE_BALANCED; mode <= SW_MODE_PARALLEL; mode++) {
        CHECK_OK(make(text, mode, SW_ALIAS_INPLACE, 0));
        CHECK(sizes().heap_bytes == 512 && sw_plan_get_info(plan)->heap_lower_bound == 512);
    }
}

TEST(balanced_mode_reuses_where_a_branch_has_slack) {
    const char *text = "a 256; b 256; a1 out a; a2 in a; a3 after a2; a4 after a3; b1 out b; b2 in b";
    CHECK_OK(make(text, SW_MODE_BALANCED, SW_ALIAS_NONE, 0));
    CHECK(sizes().heap_bytes == 256 && sw_plan_get_info(plan)->planned_depth == 4);
    CHECK_OK(make(text, SW_MODE_PARALLEL, SW_ALIAS_NONE, 0));
    CHECK_EQ(sizes().heap_bytes, 512);
}

TEST(balanced_mode_staggers_branches_that_all_have_slack) {
    CHECK_OK(make("a 1024; b 1024; c 1024; d 256; e 256; ta out a; tb out b; tc out c; s1 out d; s2 in d out e;"
                  "s3 in e; s4 after s3; s5 after s4",
                  SW_MODE_BALANCED, SW_ALIAS_NONE, 0));
    CHECK(sizes().heap_bytes == 1280 && sw_plan_get_info(plan)->planned_depth == 5);
}

TEST(reordering_finishes_one_branch_first) {
    const char *text = "a 1024; b 1024; wa out a; wb out b; ra in a; rb in b";
    CHECK_OK(make_default(text));
    CHECK_EQ(sizes().heap_bytes, 2048);
    CHECK_OK(make(text, SW_MODE_TIGHT, SW_ALIAS_INPLACE, SW_PLAN_REORDER));
    CHECK_EQ(sizes().heap_bytes, 1024);
}

TEST(each_alias_level_shares_more) {
    const char *text = ENDS "t 256; v 256; u 256; a in x out t; b in t out v=0; c in v out u^0; d in u out y";
    const char *const expected[][2] = {{"t", "v"}, {"t", "nothing"}, {"nothing", "nothing"}};
    for (sw_alias alias = SW_ALIAS_INPLACE; alias <= SW_ALIAS_NONE; alias++) {
        CHECK_OK(make(text, SW_MODE_TIGHT, alias, 0));
        CHECK_TEXT(shared_by("v"), expected[alias][0]);
        CHECK_TEXT(shared_by("u"), expected[alias][1]);
        CHECK_EQ(sizes().heap_bytes, alias == SW_ALIAS_INPLACE ? 256 : 512);
    }
}

TEST(nothing_overwrites_what_a_view_still_reads) {
    CHECK_OK(make_default(ENDS "t 256; v 256; u 256; w 256; relu in x out t^0; r1 in t out v=0; sigmoid in v out u^0;"
                               "r2 in u out w=0; add in w in t out y^0"));
    CHECK_TEXT(shared_by("u"), "nothing");
    CHECK_TEXT(shared_by("w"), "u");
    CHECK_OK(make_default(ENDS "t 256; v 256; u 256; a in x out t; b in t out v=0; c in t in v out u^0; d in u out y"));
    CHECK_TEXT(shared_by("u"), "nothing");
}

TEST(a_view_of_an_input_takes_no_heap_and_is_never_overwritten) {
    CHECK_OK(make_default(ENDS "v 256; u 256; a in x out v=0; b in v out u^0; c in u out y=0"));
    CHECK_TEXT(shared_by("v"), "x");
    CHECK_TEXT(shared_by("u"), "nothing");
    CHECK_TEXT(shared_by("y"), "nothing");
    CHECK_EQ(sizes().heap_bytes, 256);
}

TEST(a_view_is_a_copy_if_either_side_is_written_later) {
    CHECK_OK(make_default("t 256; v 256; a out t; b in t out v=0; c inout t; d in v"));
    CHECK_TEXT(shared_by("v"), "nothing");
    CHECK_OK(make_default("t 256; v 256; a out t; b in t out v=0; c inout v; d in t"));
    CHECK_TEXT(shared_by("v"), "nothing");
}

TEST(overwriting_waits_for_other_readers_or_is_given_up) {
    const char *text = "t 256; u 256; a out t; other in t; b in t out u^0; c in u";
    CHECK_OK(make_default(text));
    CHECK_TEXT(shared_by("u"), "t");
    CHECK_EQ(sw_plan_get_info(plan)->added_edge_count, 1);
    CHECK_OK(make(text, SW_MODE_PARALLEL, SW_ALIAS_INPLACE, 0));
    CHECK_TEXT(shared_by("u"), "nothing");
}

TEST(an_output_of_another_size_overwrites_only_if_that_lowers_the_peak) {
    CHECK_OK(make_default("t 1024; u 512; a out t; b in t out u^0; c in u"));
    CHECK_EQ(sizes().heap_bytes, 1024);
    CHECK_OK(make_default("t 1024; u 256; a out t; b in t out u^0; c in u scratch 1024"));
    CHECK_EQ(sizes().heap_bytes, 1280);
}

TEST(no_edge_excuses_two_pinned_buffers) {
    CHECK_REFUSED(make_default(TWO_BRANCHES("@0")), SW_UNSAFE_PLAN,
                  "task \"ra\", which uses \"a\", is not ordered before task \"wb\", which uses \"b\"");
    CHECK_OK(make_default(TWO_BRANCHES("@0") " after ra"));
    CHECK_REFUSED(make_default("a 256 @0; f 256; b 256 @0; ta out a; tf out f; tb out b"), SW_UNSAFE_PLAN, "pinned");
    CHECK_OK(make(TWO_BRANCHES("@0"), SW_MODE_TIGHT, SW_ALIAS_INPLACE, SW_PLAN_UNVERIFIED));
    CHECK_REFUSED(sw_plan_verify(plan, &test_error), SW_UNSAFE_PLAN, "overlap");
    CHECK_REFUSED(sw_plan_save(plan, test_scratch_path("unsafe.swg"), &test_error), SW_INVALID_STATE, "verified");
}

TEST(pins_may_work_in_place_only_where_the_kernel_allows_it) {
    for (sw_mode mode = SW_MODE_TIGHT; mode <= SW_MODE_PARALLEL; mode++) {
        CHECK_OK(make("t 512 @256; u 512 @256; f 256; a out t out f; b in t out u^0; c in u in f", mode,
                      SW_ALIAS_INPLACE, 0));
        CHECK_EQ(sizes().heap_bytes, 768);
    }
    CHECK_REFUSED(make_default("t 512 @0; u 512 @0; a out t; b in t out u"), SW_UNSAFE_PLAN, "task \"b\" uses both");
    CHECK_REFUSED(make_default("t 512 @0; u 512 @256; a out t; b in t out u^0"), SW_UNSAFE_PLAN, "uses both");
    CHECK_REFUSED(make_default("t 512 @8; a out t"), SW_INVALID_ARGUMENT, "not a multiple of the alignment, 256");
}

#define ADDS_TO_FIRST "def f a b c; k in a in b out c^0; top;"

TEST(a_promise_covers_only_the_argument_that_it_names) {
    CHECK_OK(make_default(ADDS_TO_FIRST "t 256; s 256; u 256; w out t out s; c call f in t in s out u"));
    CHECK_TEXT(shared_by("u"), "t");
    CHECK_OK(make_default(ADDS_TO_FIRST "t 256; u 256; w out t; c call f in t in t out u"));
    CHECK_TEXT(shared_by("u"), "nothing");
    CHECK_REFUSED(make_default(ADDS_TO_FIRST "t 256 @0; u 256 @0; w out t; c call f in t in t out u"), SW_UNSAFE_PLAN,
                  "task \"c/k\" uses both");
}

TEST(an_explicit_graph_may_overwrite_an_input_that_nothing_wrote) {
    CHECK_OK(make_default("explicit; t 256; u 256; a out u^1 in t; b in u after a"));
    CHECK_TEXT(shared_by("u"), "t");
}

TEST(reuse_waits_for_the_readers_of_both_a_pinned_view_and_its_source) {
    for (sw_alias alias = SW_ALIAS_INPLACE; alias <= SW_ALIAS_NONE; alias++) {
        CHECK_OK(make("t 256 @0; v 256 @0; f 256; a out t; b in t out v=0; rt in t; rv in v; c out f", SW_MODE_TIGHT,
                      alias, 0));
        CHECK_TEXT(shared_by("v"), "t");
        CHECK(sizes().heap_bytes == 256 && sw_plan_get_info(plan)->added_edge_count == 2);
    }
}

TEST(sizes_are_rounded_and_every_round_up_is_checked) {
    CHECK_OK(make_default("a 1; b 257 %4096; e 0; idle 999; t out a out b out e scratch 1"));
    CHECK(sizes().heap_bytes == 1024 && sizes().alignment == 4096);
    CHECK_OK(make_default("a 18446744073709551360; t out a"));
    CHECK_REFUSED(make_default("a 18446744073709551361; t out a"), SW_CAPACITY_EXCEEDED, "buffer \"a\"");
    CHECK_REFUSED(make_default("a 9223372036854775808; b 9223372036854775808"), SW_CAPACITY_EXCEEDED, "buffer \"b\"");
    CHECK_REFUSED(make_default("a 300 @18446744073709551360"), SW_CAPACITY_EXCEEDED, "overflow");
    CHECK_REFUSED(make_default("a 1 @18446744073709551360; t out a"), SW_CAPACITY_EXCEEDED, "overflow");
    CHECK_REFUSED(make_default("a 1 @18446744073709551360"), SW_CAPACITY_EXCEEDED, "overflow");
}

TEST(an_empty_graph_has_a_plan_in_every_mode) {
    for (sw_mode mode = SW_MODE_TIGHT; mode <= SW_MODE_PARALLEL; mode++) {
        CHECK_OK(make("", mode, SW_ALIAS_INPLACE, SW_PLAN_REORDER));
        CHECK(sizes().heap_bytes == 0 && sizes().image_bytes > 0);
    }
    CHECK_EQ(sw_plan_sizes(NULL, &(sw_sizes){0}), SW_INVALID_STATE);
}

/* In `each`, # stands for the number of the repeat, and $ for 256 times that. */
static const char *repeated(sw_pool *pool, const char *before, const char *each, uint32_t count) {
    size_t room = strlen(before) + strlen(each) * 8 * count + 1;
    char *text = sw_pool_array(pool, room, 1);
    CHECK(text != NULL);
    char *end = stpcpy(text, before);
    for (uint32_t i = 0; i < count; i++) {
        for (const char *at = each; *at != '\0'; at++) {
            end += *at == '#'   ? sprintf(end, "%u", i)
                   : *at == '$' ? sprintf(end, "%u", i * 256)
                                : sprintf(end, "%c", *at);
        }
    }
    return text;
}

TEST(a_definition_is_stored_once_however_often_it_is_called) {
    const char *layer = "def layer a; t 64; up in a out t i32 1; down in t inout a; top; s:state 64;";
    sw_pool pool = sw_pool_make(NULL);
    CHECK_OK(make_default(repeated(&pool, layer, "l# call layer inout s;", 1)));
    sw_sizes once = sizes();
    CHECK_OK(make_default(repeated(&pool, layer, "l# call layer inout s;", 48)));
    CHECK(once.definition_bytes > 32 && once.definition_bytes % 16 == 0);
    CHECK_EQ(sizes().definition_bytes, once.definition_bytes);
    CHECK(sizes().image_bytes > once.image_bytes && sizes().scheduler_bytes > once.scheduler_bytes);
    CHECK_OK(make_default(repeated(&pool, "s:state 64;",
                                   "def d# p; q 64; u in p out q i32 1; d in q inout p; top; c# call d# inout s;", 3)));
    CHECK_EQ(sizes().definition_bytes, once.definition_bytes);
    CHECK_OK(make_default(repeated(&pool, "s:state 64;",
                                   "def d# p; q 64; u in p out q i32 #; d in q inout p; top; c# call d# inout s;", 3)));
    CHECK_EQ(sizes().definition_bytes, 3 * once.definition_bytes);
    sw_pool_release(&pool);
}

TEST(many_readers_hand_over_to_many_writers_through_a_join) {
    enum { WIDTH = 2500 };
    sw_pool pool = sw_pool_make(NULL);
    const char *readers = repeated(&pool, "a 640000; b 640000; w out a;", "r# in a;", WIDTH);
    CHECK_OK(make_default(repeated(&pool, readers, "w# out b[$+256];", WIDTH)));
    CHECK(sizes().heap_bytes == 640000 && sw_plan_get_info(plan)->added_edge_count <= 2 * WIDTH + 1);
    /* A join takes no level, so balanced mode needs no room between the two. */
    CHECK_OK(make(repeated(&pool, readers, "w# out b[$+256] after r#;", WIDTH), SW_MODE_BALANCED, SW_ALIAS_NONE, 0));
    CHECK(sizes().heap_bytes == 640000 && sw_plan_get_info(plan)->planned_depth == 3);
    CHECK_OK(make(repeated(&pool, readers, "m# after r#; w# out b[$+256] after m#;", WIDTH), SW_MODE_BALANCED,
                  SW_ALIAS_NONE, 0));
    CHECK(sizes().heap_bytes == 640000 && sw_plan_get_info(plan)->planned_depth == 4);
    sw_pool_release(&pool);
}

TEST(parallel_mode_reuses_within_each_of_very_many_branches) {
    enum { BRANCHES = 4000 };
    sw_pool pool = sw_pool_make(NULL);
    CHECK_OK(
        make(repeated(&pool, "",
                      "a# 256; b# 256; c# 256; d# 256; p# out a#; q# in a# out b#; r# in b# out c#; s# in c# out d#;",
                      BRANCHES),
             SW_MODE_PARALLEL, SW_ALIAS_NONE, 0));
    CHECK_EQ(sizes().heap_bytes, BRANCHES * 512);
    CHECK_EQ(sw_plan_get_info(plan)->heap_lower_bound, BRANCHES * 512);
    sw_pool_release(&pool);
}

TEST(parallel_mode_reuses_along_each_of_several_very_long_chains) {
    enum { LINKS = 3200 };
    const char *link = "a# 256; b# 256; p# inout s out a#; q# in a# out b#; r# in b# inout s;"
                       "c# 256; d# 256; u# inout t out c#; v# in c# out d#; w# in d# inout t;";
    sw_pool pool = sw_pool_make(NULL);
    CHECK_OK(make(repeated(&pool, "s:state 8; t:state 8;", link, LINKS), SW_MODE_PARALLEL, SW_ALIAS_NONE, 0));
    CHECK_EQ(sizes().heap_bytes, 4 * 256);
    const char *pinned = "s:state 8; t:state 8; pin 256 @0; first inout t out pin;";
    CHECK_OK(make(repeated(&pool, pinned, link, LINKS), SW_MODE_PARALLEL, SW_ALIAS_NONE, 0));
    CHECK_EQ(sizes().heap_bytes, 5 * 256);
    sw_pool_release(&pool);
}
