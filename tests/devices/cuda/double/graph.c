/* Graphs, executables and user objects. */
#include <time.h>

#include "tests/devices/cuda/double/double.h"

struct CUgraphExec_st {
    handle handle;
    cu_graph source;
    cu_graph copy;
    job *latest;
};

struct CUuserObject_st {
    handle handle;
    cu_host_function *destroy;
    void *data;
    int references;
    int callers_references;
};

static void *destroy_late(void *started) {
    cu_user_object object = started;
    in_destructor = true;
    do {
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    } while (cuda_double_controls.hold_destructors);
    object->destroy(object->data);
    cuda_double_controls.live_objects--;
    return NULL;
}

static void release_object(cu_user_object object) {
    pthread_t thread;
    if (--object->references == 0) {
        object->handle.kind = DEAD;
        if (pthread_create(&thread, NULL, destroy_late, object) != 0) {
            fatal("cannot start a thread");
        }
        pthread_detach(thread);
    }
}

cu_result cuUserObjectCreate(cu_user_object *out, void *data, cu_host_function *destroy, unsigned count,
                             unsigned flags) {
    CALL(ORDINARY);
    REQUIRE(destroy != NULL && count > 0 && flags == SW_CU_USER_OBJECT_NO_DESTRUCTOR_SYNC, INVALID_VALUE);
    *out = make_handle(USER_OBJECT, sizeof **out);
    **out = (struct CUuserObject_st){(*out)->handle, destroy, data, (int)count, (int)count};
    return SW_CUDA_SUCCESS;
}

cu_result cuUserObjectRelease(cu_user_object object, unsigned count) {
    CALL(IN_CONTEXT);
    TRY(check_handle(object, USER_OBJECT));
    REQUIRE(count == 1 && object->callers_references > 0, INVALID_VALUE);
    object->callers_references--;
    release_object(object);
    return SW_CUDA_SUCCESS;
}

cu_result cuGraphRetainUserObject(cu_graph graph, cu_user_object object, unsigned count, unsigned flags) {
    CALL(ORDINARY);
    TRY(check_handle(graph, GRAPH));
    TRY(check_handle(object, USER_OBJECT));
    bool moves = flags == SW_CU_GRAPH_USER_OBJECT_MOVE;
    REQUIRE(count == 1 && (moves ? object->callers_references > 0 : flags == 0), INVALID_VALUE);
    object->callers_references -= moves;
    object->references += !moves;
    list_add(&graph->objects, object);
    return SW_CUDA_SUCCESS;
}

cu_graph make_graph(void) {
    cu_graph graph = make_handle(GRAPH, sizeof *graph);
    graph->references = 1;
    return graph;
}

void touch_bodies(cu_graph graph) {
    if (graph->is_body && graph->is_broken) {
        fatal("a conditional node was used after a failed capture had freed its body");
    }
    for (size_t i = 0; i < graph->nodes.count; i++) {
        cu_graph inner = ((cu_node)graph->nodes.items[i])->op->graph;
        if (inner != NULL) {
            touch_bodies(inner);
        }
    }
}

void release_graph(cu_graph graph) {
    if (graph == NULL || --graph->references > 0) {
        return;
    }
    touch_bodies(graph);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        cu_node node = graph->nodes.items[i];
        release_operation(node->op);
        list_clear(&node->dependencies);
        free(node);
    }
    for (size_t i = 0; i < graph->objects.count; i++) {
        release_object(graph->objects.items[i]);
    }
    list_clear(&graph->nodes);
    list_clear(&graph->objects);
    if (graph->handle.kind != DEAD) {
        kill_handle(graph);
    }
}

cu_result check_dependencies(cu_graph graph, const cu_node *dependencies, size_t count) {
    TRY(check_handle(graph, GRAPH));
    REQUIRE(count == 0 || dependencies != NULL, INVALID_VALUE);
    static uint64_t checks;
    checks++;
    for (size_t i = 0; i < count; i++) {
        cu_node node = dependencies[i];
        REQUIRE(node != NULL && node->graph == graph && node->last_check != checks, INVALID_VALUE);
        node->last_check = checks;
    }
    return SW_CUDA_SUCCESS;
}

static cu_node append_node(cu_graph graph, operation *op) {
    cu_node node = zeroed(sizeof *node);
    *node = (struct CUgraphNode_st){.graph = graph, .index = graph->nodes.count, .op = op};
    list_add(&graph->nodes, node);
    return node;
}

/* Sets of node types. */
enum {
    CONDITIONALS = 1 << SW_CU_GRAPH_NODE_TYPE_CONDITIONAL,
    EVENTS = 1 << SW_CU_GRAPH_NODE_TYPE_WAIT_EVENT | 1 << SW_CU_GRAPH_NODE_TYPE_EVENT_RECORD,
    MEMORY = 1 << SW_CU_GRAPH_NODE_TYPE_MEM_ALLOC | 1 << SW_CU_GRAPH_NODE_TYPE_MEM_FREE
};

static bool graph_has(cu_graph graph, int types);

static bool operation_has(const operation *op, int types) {
    return (types >> op->type & 1) || (op->graph != NULL && graph_has(op->graph, types));
}

static bool graph_has(cu_graph graph, int types) {
    bool has = false;
    for (size_t i = 0; !has && i < graph->nodes.count; i++) {
        has = operation_has(((cu_node)graph->nodes.items[i])->op, types);
    }
    return has;
}

cu_result add_node(cu_node *out_node, cu_graph graph, const cu_node *dependencies, size_t count, operation *op) {
    cu_result result = check_dependencies(graph, dependencies, count);
    if (result == SW_CUDA_SUCCESS && graph->is_body && operation_has(op, EVENTS | MEMORY)) {
        result = SW_CUDA_ERROR_NOT_SUPPORTED;
    }
    if (result != SW_CUDA_SUCCESS) {
        release_operation(op);
        return result;
    }
    *out_node = append_node(graph, op);
    for (size_t i = 0; i < count; i++) {
        list_add(&(*out_node)->dependencies, dependencies[i]);
    }
    return SW_CUDA_SUCCESS;
}

static cu_graph copy_graph(cu_graph source) {
    cu_graph copy = make_graph();
    for (size_t i = 0; i < source->nodes.count; i++) {
        cu_node from = source->nodes.items[i];
        cu_node node = append_node(copy, from->op);
        from->op->references++;
        for (size_t at = 0; at < from->dependencies.count; at++) {
            list_add(&node->dependencies, copy->nodes.items[((cu_node)from->dependencies.items[at])->index]);
        }
    }
    for (size_t i = 0; i < source->objects.count; i++) {
        ((cu_user_object)source->objects.items[i])->references++;
        list_add(&copy->objects, source->objects.items[i]);
    }
    for (size_t i = 0; i < source->conditions.count; i++) {
        list_add(&copy->conditions, source->conditions.items[i]);
    }
    return copy;
}

cu_result cuGraphCreate(cu_graph *out, unsigned flags) {
    CALL(ORDINARY);
    REQUIRE(flags == 0, INVALID_VALUE);
    *out = make_graph();
    return SW_CUDA_SUCCESS;
}

cu_result cuGraphDestroy(cu_graph graph) {
    CALL(IN_CONTEXT);
    TRY(check_handle(graph, GRAPH));
    if (graph->is_body || graph->is_capturing) {
        fatal("a graph was destroyed that belongs to a node or a capture");
    }
    kill_handle(graph);
    release_graph(graph);
    return SW_CUDA_SUCCESS;
}

static cu_result check_clonable(cu_graph graph) {
    TRY(check_handle(graph, GRAPH));
    REQUIRE(!graph_has(graph, CONDITIONALS | MEMORY), NOT_SUPPORTED);
    return SW_CUDA_SUCCESS;
}

cu_result cuGraphClone(cu_graph *out, cu_graph source) {
    CALL(ORDINARY);
    TRY(check_clonable(source));
    *out = copy_graph(source);
    return SW_CUDA_SUCCESS;
}

cu_result cuGraphAddChildGraphNode(cu_node *out, cu_graph graph, const cu_node *dependencies, size_t count,
                                   cu_graph child) {
    CALL(ORDINARY);
    TRY(check_clonable(child));
    operation op = {.type = SW_CU_GRAPH_NODE_TYPE_GRAPH, .graph = copy_graph(child)};
    return add_node(out, graph, dependencies, count, make_operation(op));
}

cu_result cuGraphAddEmptyNode(cu_node *out, cu_graph graph, const cu_node *dependencies, size_t count) {
    CALL(ORDINARY);
    return add_node(out, graph, dependencies, count, make_operation((operation){.type = SW_CU_GRAPH_NODE_TYPE_EMPTY}));
}

cu_result cuGraphGetNodes(cu_graph graph, cu_node *out, size_t *count) {
    CALL(ORDINARY);
    TRY(check_handle(graph, GRAPH));
    for (size_t i = 0; out != NULL && i < *count; i++) {
        out[i] = i < graph->nodes.count ? graph->nodes.items[i] : NULL;
    }
    *count = out != NULL && *count < graph->nodes.count ? *count : graph->nodes.count;
    return SW_CUDA_SUCCESS;
}

cu_result cuGraphNodeGetType(cu_node node, unsigned *out) {
    CALL(ORDINARY);
    *out = node->op->type;
    return SW_CUDA_SUCCESS;
}

cu_result cuGraphConditionalHandleCreate(uint64_t *out, cu_graph graph, cu_context context, unsigned initial,
                                         unsigned flags) {
    CALL(ORDINARY);
    TRY(check_handle(graph, GRAPH));
    REQUIRE(context == current_context() && flags <= SW_CU_GRAPH_COND_ASSIGN_DEFAULT, INVALID_VALUE);
    condition *made = zeroed(sizeof *made);
    *made = (condition){.initial = initial, .value = 0xbad, .resets = flags != 0};
    list_add(&graph->conditions, made);
    *out = (uintptr_t)made;
    return SW_CUDA_SUCCESS;
}

cu_result cuGraphAddNode(cu_node *out, cu_graph graph, const cu_node *dependencies, size_t count,
                         cu_node_params *given) {
    CALL(ORDINARY);
    TRY(check_dependencies(graph, dependencies, count));
    static const cu_conditional_params zeros;
    cu_conditional_params *params = (void *)given;
    condition *tested = (condition *)(uintptr_t)params->handle; // NOLINT(performance-no-int-to-ptr)
    REQUIRE(params->node_type == SW_CU_GRAPH_NODE_TYPE_CONDITIONAL && params->type == SW_CU_GRAPH_COND_TYPE_IF,
            NOT_SUPPORTED);
    REQUIRE(memcmp(params->reserved0, zeros.reserved0, sizeof zeros.reserved0) == 0 &&
                memcmp(params->reserved1, zeros.reserved1, sizeof zeros.reserved1) == 0,
            INVALID_VALUE);
    REQUIRE(params->body_count == 1 && params->context == current_context(), INVALID_VALUE);
    REQUIRE(list_has(&graph->conditions, tested) && !tested->has_node, INVALID_VALUE);
    tested->has_node = true;
    operation *op = make_operation((operation){.type = params->node_type, .graph = make_graph(), .condition = tested});
    op->graph->is_body = true;
    params->bodies = &op->graph;
    return add_node(out, graph, dependencies, count, op);
}

static bool is_complete(cu_graph graph) {
    bool complete = !graph->is_capturing && !graph->is_broken;
    for (size_t i = 0; i < graph->conditions.count; i++) {
        complete &= ((condition *)graph->conditions.items[i])->has_node;
    }
    for (size_t i = 0; i < graph->nodes.count; i++) {
        cu_graph inner = ((cu_node)graph->nodes.items[i])->op->graph;
        complete &= inner == NULL || is_complete(inner);
    }
    return complete;
}

cu_result cuGraphInstantiateWithFlags(cu_graph_exec *out, cu_graph graph, unsigned long long flags) {
    CALL(ORDINARY);
    TRY(check_handle(graph, GRAPH));
    TRY(check_unsafe());
    touch_bodies(graph);
    REQUIRE(flags == 0 && !graph->is_body && is_complete(graph), INVALID_VALUE);
    REQUIRE(graph->executables == 0 || !graph_has(graph, CONDITIONALS | MEMORY), NOT_SUPPORTED);
    graph->executables++;
    *out = make_handle(EXEC, sizeof **out);
    (*out)->source = graph;
    (*out)->copy = copy_graph(graph);
    return SW_CUDA_SUCCESS;
}

cu_result cuGraphExecDestroy(cu_graph_exec exec) {
    CALL(IN_CONTEXT);
    TRY(check_handle(exec, EXEC));
    TRY(check_unsafe());
    exec->source->executables--;
    release_graph(exec->copy);
    point_at_job(&exec->latest, NULL);
    kill_handle(exec);
    return SW_CUDA_SUCCESS;
}

cu_result cuGraphLaunch(cu_graph_exec exec, cu_stream stream) {
    CALL(ORDINARY);
    TRY(check_handle(exec, EXEC));
    TRY(use_stream(&stream));
    if (stream->capture != NULL) {
        return violate(stream->capture, SW_CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    job *both = make_job(NULL);
    order_jobs(stream->latest, both);
    order_jobs(exec->latest, both);
    start_job(both);
    point_at_job(&exec->latest, queue_graph(exec->copy, both));
    point_at_job(&stream->latest, exec->latest);
    return SW_CUDA_SUCCESS;
}
