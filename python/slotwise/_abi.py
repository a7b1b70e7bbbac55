"""The public headers as ctypes sees them. Every name is the header's; tests/python/test_abi.py checks them."""

import ctypes
from ctypes import CFUNCTYPE, POINTER, Structure, c_bool, c_char, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from ctypes import c_uint32 as u32
from ctypes import c_uint64 as u64
from typing import Any

SW_NONE = 0xFFFFFFFF
SW_ITEM_PINNED = 1
SW_PACK_HAS_CAPACITY = 1
SW_PLAN_REORDER = 1
SW_PLAN_LIMIT_HEAP = 4
SW_WORKLOAD_SHARE_HEAP = 1
SW_BUFFER_PINNED = 1
SW_BUFFER_UPPER_BOUND = 2
SW_NO_BUDGET = 2**64 - 1
SW_MAX_BINDINGS = 4096
SW_ERROR_MESSAGE_BYTES = 2048
SW_UNKNOWN = 0xFFFFFFFFFFFFFFFF
SW_ADMISSION_LIST_ALL = 1
SW_ADMISSION_PROGRAM_MODE = 2
SW_CODE_SEARCH_DATA = 1
SW_KEEP_MODE = 1
SW_KEEP_ALIAS = 2
SW_KEEP_EFFORT = 4
SW_KEEP_ALIGNMENT = 8
SW_KEEP_REORDER = 16
SW_REPLAY_STRICT = 1
SW_STEP_RECORD = 1
SW_BINDINGS_MUST_RUN = 1
SW_BINDINGS_READ_CONSTANTS = 2
SW_BINDINGS_NO_DEFAULT_STATE = 4
SW_FIT_HAS_MIN = 1
SW_FIT_HAS_MAX = 2
SW_EMBED_REORDER = 1

# The words of each enumeration, in the order of their values.
WORDS = {
    "mode": ("tight", "balanced", "parallel"),
    "alias": ("inplace", "views", "none"),
    "effort": ("default", "fast", "max"),
    "buffer": ("temp", "input", "output", "weight", "state", "folded"),
    "region": ("image", "definition", "scheduler", "registry"),
    "verdict": ("unchecked", "met", "unmet"),
    "outcome": ("smaller", "no_gain", "not_tried"),
    "embed": ("written", "no_gain", "other_plan", "plan_removed"),
    "fit_limit": ("budget", "model", "max"),
}

STRUCTS: dict[str, Any] = {}


def _struct(name: str, /, **fields: Any) -> Any:
    STRUCTS[name] = type(name, (Structure,), {"_fields_": list(fields.items())})
    return STRUCTS[name]


notify_function = CFUNCTYPE(None, c_void_p, c_char_p)
spell_function = CFUNCTYPE(None, c_void_p, c_char_p, c_char_p, c_char_p, c_void_p, c_size_t)
write_function = CFUNCTYPE(c_bool, c_void_p, c_void_p, c_size_t)

# fmt: off
sw_error = _struct("sw_error", status=c_int, message=c_char * SW_ERROR_MESSAGE_BYTES)
maker_function = CFUNCTYPE(c_int, c_void_p, u64, c_void_p, POINTER(sw_error))
sw_warnings = _struct("sw_warnings", notify=notify_function, context=c_void_p)
sw_speller = _struct("sw_speller", spell=spell_function, context=c_void_p)
sw_text_sink = _struct("sw_text_sink", write=write_function, context=c_void_p)
sw_progress_listener = _struct("sw_progress_listener", notify=c_void_p, context=c_void_p)

sw_buffer = _struct(
    "sw_buffer", struct_size=u32, kind=c_int, name=c_char_p, bytes=u64, alignment=u64, offset=u64, flags=u32, rank=u32,
    shape=POINTER(u64), dtype=c_char_p, identity=u64, module=c_char_p, recipe=c_void_p, recipe_bytes=u64)
sw_task = _struct(
    "sw_task", struct_size=u32, arg_count=u32, name=c_char_p, kernel=c_char_p, call=c_char_p, args=c_void_p,
    geometry=c_void_p, after=c_void_p, after_count=u32, reserved=u32, undeclared_workspace=u64)
sw_edge = _struct("sw_edge", **{"from": u32, "to": u32})
sw_scalar = _struct("sw_scalar", name=c_char_p, type=c_int, reserved=u32)
sw_dim = _struct("sw_dim", name=c_char_p, value=u64)
sw_graph_properties = _struct(
    "sw_graph_properties", struct_size=u32, explicit_edges=c_bool, name=c_char_p, target_arch=c_char_p, alignment=u64,
    dims=POINTER(sw_dim), dim_count=u32, capabilities=u32, memory_bytes=u64, threads=u32, arch_count=u32,
    archs=c_void_p, runtimes=c_void_p, runtime_count=u32, reserved=u32)
sw_graph_info = _struct(
    "sw_graph_info", properties=sw_graph_properties, buffer_count=u32, task_count=u32, edge_count=u32, depth=u32,
    body_count=u32, scalar_count=u32, scalars=POINTER(sw_scalar), kernel_count=u32, external_count=u32,
    kernels=c_void_p, externals=POINTER(u32), input_bytes=u64, output_bytes=u64, weight_bytes=u64, state_bytes=u64,
    folded_bytes=u64, undersized_count=u32, undersized=POINTER(c_char_p), node_count=u32, node_edge_count=u32)

sw_data_race = _struct(
    "sw_data_race", buffer=u32, first_task=u32, second_task=u32, first_kind=c_int, second_kind=c_int, reserved=u32 * 3)

sw_item = _struct(
    "sw_item", lower=c_int64, upper=c_int64, bytes=u64, alignment=u64, offset=u64, flags=u32, reserved=u32)
sw_pack_options = _struct(
    "sw_pack_options", struct_size=u32, effort=c_int, alignment=u64, capacity=u64, flags=u32, reserved=u32,
    allocator=c_void_p, progress=sw_progress_listener)
sw_pack_result = _struct("sw_pack_result", heap_bytes=u64, lower_bound=u64, no_reuse=u64, reserved=u64 * 5)

sw_plan_options = _struct(
    "sw_plan_options", struct_size=u32, mode=c_int, alias=c_int, effort=c_int, alignment=u64, flags=u32, reserved=u32,
    allocator=c_void_p, progress=sw_progress_listener, heap_limit=u64)
sw_heap_point = _struct("sw_heap_point", heap_bytes=u64, depth=u32, reserved=u32)
sw_heap_curve = _struct("sw_heap_curve", count=u32, reserved=u32, points=sw_heap_point * 32)
sw_placement = _struct("sw_placement", offset=u64, shares=u32, storage=u32, lower=u32, upper=u32)
sw_plan_info = _struct(
    "sw_plan_info", mode=c_int, alias=c_int, effort=c_int, flags=u32, alignment=u64, heap_lower_bound=u64,
    heap_no_reuse=u64, sealed_bytes=u64, planned_depth=u32, added_edge_count=u32, added_edges=POINTER(sw_edge),
    order=POINTER(u32), placements=POINTER(sw_placement), added_join_count=u32, heap_limit=u64)

sw_sizes = _struct(
    "sw_sizes", layout_version=u32, reserved0=u32, heap_bytes=u64, image_bytes=u64, definition_bytes=u64,
    scheduler_bytes=u64, alignment=u64, arch=c_char * 64, reserved=u64 * 4)
sw_region = _struct("sw_region", offset=u64, bytes=u64)
sw_layout = _struct(
    "sw_layout", layout_version=u32, reserved0=u32, heap_bytes=u64, arena_bytes=u64, total_bytes=u64, alignment=u64,
    regions=sw_region * 4, arch=c_char * 64, reserved=u64 * 4)

sw_source_options = _struct(
    "sw_source_options", struct_size=u32, reserved=u32, allocator=c_void_p, warnings=sw_warnings)
sw_input_shape = _struct("sw_input_shape", name=c_char_p, dims=POINTER(u64), rank=u32, reserved=u32)
sw_state_pair = _struct("sw_state_pair", input=c_char_p, output=c_char_p)
sw_bindings = _struct(
    "sw_bindings", struct_size=u32, dim_count=u32, dims=POINTER(sw_dim), shapes=POINTER(sw_input_shape),
    shape_count=u32, bound_count=u32, inputs_directory=c_char_p, bounds=POINTER(sw_dim), speller=sw_speller, flags=u32,
    state_count=u32, state=POINTER(sw_state_pair), kernels=c_char_p)

sw_total = _struct(
    "sw_total", bytes=u64, slot_bytes=u64, weight_bytes=u64, folded_bytes=u64, state_bytes=u64, input_bytes=u64,
    output_bytes=u64, reserve_bytes=u64, reserved=u64 * 4)
sw_deployed_plan = _struct(
    "sw_deployed_plan", plan=c_void_p, label=c_char_p, file=c_char_p, allocations=c_void_p, note=c_char_p,
    reserved=u64 * 1)
sw_undeclared_workspace = _struct(
    "sw_undeclared_workspace", kernel=c_char_p, task=c_char_p, bytes=u64, plan=u32, reserved0=u32, reserved=u64 * 2)
sw_deployment_info = _struct(
    "sw_deployment_info", total=sw_total, layout=sw_layout, plans=POINTER(sw_deployed_plan), allocations=c_void_p,
    workspaces=POINTER(sw_undeclared_workspace), plan_count=u32, allocation_count=u32, workspace_count=u32,
    reserved=u32)
sw_deployment_options = _struct(
    "sw_deployment_options", struct_size=u32, reserved=u32, reserve_bytes=u64, files=c_void_p, allocator=c_void_p,
    notes=c_void_p)

sw_workload_input = _struct(
    "sw_workload_input", path=c_char_p, data=c_char_p, bytes=c_size_t, graph=c_void_p, plan=c_void_p, reserved=u64 * 2)
sw_bucket = _struct("sw_bucket", dims=POINTER(sw_dim), dim_count=u32, reserved=u32)
sw_sweep = _struct("sw_sweep", name=c_char_p, values=POINTER(u64), value_count=u32, reserved=u32)
sw_workload_request = _struct(
    "sw_workload_request", struct_size=u32, input_count=u32, inputs=POINTER(sw_workload_input),
    buckets=POINTER(sw_bucket), sweeps=POINTER(sw_sweep), bucket_count=u32, sweep_count=u32,
    bindings=POINTER(sw_bindings), planning=POINTER(sw_plan_options), keep=u32, flags=u32, reserve_bytes=u64,
    warnings=sw_warnings, allocator=c_void_p)

sw_tie = _struct("sw_tie", name=c_char_p, formula=c_char_p)
sw_fit_request = _struct(
    "sw_fit_request", struct_size=u32, flags=u32, budget_bytes=u64, vary=POINTER(c_char_p), ties=POINTER(sw_tie),
    vary_count=u32, tie_count=u32, min=u64, max=u64, step=u64, trying=c_void_p, context=c_void_p)
sw_fit = _struct(
    "sw_fit", found=c_bool, limited_by=c_int, value=u64, total=sw_total, next_value=u64, next_bytes=u64, checked_to=u64,
    trial_count=u64, next_refusal=sw_error, reserved=u64 * 4)

sw_change = _struct(
    "sw_change", name=c_char_p, kind=c_int, reserved0=u32, old_bytes=u64, new_bytes=u64, reserved=u64 * 2)
sw_diff = _struct(
    "sw_diff", grew=c_bool, before=POINTER(sw_deployment_info), after=POINTER(sw_deployment_info),
    changes=POINTER(sw_change), change_count=c_size_t)

sw_profile = _struct(
    "sw_profile", name=c_char * 64, arch=c_char * 64, runtimes=c_char * 64, memory_bytes=u64, largest_allocation=u64,
    shared_bytes=u64, block_threads=u64, host_memory_bytes=u64, host_threads=u64, driver_version=u32, reserved0=u32,
    reserved=u64 * 6)
sw_code_options = _struct(
    "sw_code_options", struct_size=u32, flags=u32, threads=u32, reserved=u32, arch=c_char_p, kernel=c_char_p,
    allocator=c_void_p)
sw_admission_request = _struct(
    "sw_admission_request", struct_size=u32, flags=u32, device=POINTER(sw_profile), plans=POINTER(c_void_p),
    plan_count=c_size_t, code_path=c_char_p, code=c_char_p, code_bytes=c_size_t, code_options=POINTER(sw_code_options),
    allocator=c_void_p, reserve_bytes=u64)
sw_amount = _struct("sw_amount", number=u64, text=c_char_p)
sw_finding = _struct(
    "sw_finding", axis=c_int, verdict=c_int, required=sw_amount, offered=sw_amount, detail=c_char_p, refuses=c_bool)
sw_obstacle = _struct("sw_obstacle", kernel=c_char_p, axis=c_int, cause=c_char_p)
sw_admission_info = _struct(
    "sw_admission_info", admitted=c_bool, runnable_count=u32, obstacle_count=u32, unlisted_count=u32, gap_count=u32,
    reason_count=u32, reasons=POINTER(c_char_p))

sw_setting = _struct("sw_setting", field=c_char_p, value=c_char_p)
sw_suggestion = _struct(
    "sw_suggestion", outcome=c_int, setting_count=u32, settings=POINTER(sw_setting), without=sw_dim, text=c_char_p,
    note=c_char_p, total_bytes=u64, saved_bytes=u64, reserved=u64 * 4)
sw_advice = _struct("sw_advice", deployment=POINTER(sw_deployment_info), suggestions=POINTER(sw_suggestion), count=u32)
sw_ort_options = _struct(
    "sw_ort_options", struct_size=u32, flags=u32, model_path=c_char_p, model_data=c_char_p, model_bytes=c_size_t,
    settings=c_char_p, threads=u32, max_slots=u32, allocator=c_void_p)
sw_step_options = _struct(
    "sw_step_options", struct_size=u32, flags=u32, name=c_char_p, shape=c_void_p, rank=u32, reserved=u32)
sw_replay_stats = _struct(
    "sw_replay_stats", slot_bytes=u64, peak_bytes=u64, held_bytes=u64, hits=u64, moved=u64, misses=u64, step_count=u32,
    slot_count=u32, reserved=u64 * 5)

sw_chooser_options = _struct("sw_chooser_options", struct_size=u32, workers=u32, seed=u64, allocator=c_void_p)
sw_listed_device = _struct(
    "sw_listed_device", device=c_char_p, name=c_char_p, type=c_char_p, platform=c_char_p, driver=c_char_p,
    obstacle=c_char_p, memory_bytes=u64, largest_allocation=u64)
device_visitor = CFUNCTYPE(None, c_void_p, POINTER(sw_listed_device))
sw_witness_options = _struct(
    "sw_witness_options", struct_size=u32, replays=u32, allocator=c_void_p, launcher=c_void_p,
    launcher_context=c_void_p)
sw_witness_result = _struct("sw_witness_result", checksum=u64, launches=u64, reserved=u64 * 2)
sw_witness_report = _struct(
    "sw_witness_report", device_allocations=u64, allocated_bytes=u64, launch_allocations=u64, reserved=u64 * 4)
sw_device_counters = _struct(
    "sw_device_counters", allocations=u64, allocated_bytes=u64, live_allocations=u64, live_streams=u64, live_events=u64,
    injected_faults=u64, reserved=u64 * 4)

_numbers = {"i64": c_int64, "i32": c_int, "f32": ctypes.c_float, "f64": c_double}
_number = type("number", (ctypes.Union,), {"_fields_": list(_numbers.items())})
sw_scalar_value = _struct("sw_scalar_value", name=c_char_p, value=_number)
sw_session_options = _struct(
    "sw_session_options", struct_size=u32, flags=u32, device=c_void_p, library=c_char_p, weights=c_char_p,
    lend=c_void_p, context=c_void_p, warnings=sw_warnings, allocator=c_void_p)
sw_session_info = _struct(
    "sw_session_info", deployment=POINTER(sw_deployment_info), device=c_void_p, slot=c_void_p, callables=c_void_p,
    addresses=c_void_p)
sw_undeclared_state = _struct(
    "sw_undeclared_state", pairs=POINTER(sw_state_pair), pair_count=u32, buffer_count=u32, output_bytes=u64,
    reserved=u64 * 2)
sw_embed_options = _struct(
    "sw_embed_options", struct_size=u32, flags=u32, kernels=c_char_p, effort=c_int, reserved=u32,
    progress=sw_progress_listener)
sw_embedding = _struct(
    "sw_embedding", outcome=c_int, reordered=c_bool, before_bytes=u64, after_bytes=u64, data=c_void_p, bytes=c_size_t)
# fmt: on

_p = c_void_p

# The result, then the parameters.
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "sw_version": (c_char_p,),
    "sw_graph_retain": (None, _p),
    "sw_graph_release": (None, _p),
    "sw_graph_get_info": (POINTER(sw_graph_info), _p),
    "sw_graph_buffer": (POINTER(sw_buffer), _p, u32),
    "sw_graph_node_task": (u32, _p, u32),
    "sw_graph_node_predecessors": (POINTER(u32), _p, u32, _p),
    "sw_graph_task": (POINTER(sw_task), _p, u32),
    "sw_graph_find_data_race": (c_int, _p, _p, _p),
    "sw_graph_write_json": (c_int, _p, _p, _p),
    "sw_pack": (c_int, _p, c_size_t, _p, _p, _p, _p),
    "sw_pack_verify": (c_int, _p, c_size_t, _p, _p, _p, _p),
    "sw_graph_heap_curve": (c_int, _p, _p, _p, _p),
    "sw_plan_create": (c_int, _p, _p, _p, _p),
    "sw_plan_retain": (None, _p),
    "sw_plan_release": (None, _p),
    "sw_plan_sizes": (c_int, _p, _p),
    "sw_plan_get_info": (POINTER(sw_plan_info), _p),
    "sw_plan_graph": (_p, _p),
    "sw_plan_save": (c_int, _p, _p, _p),
    "sw_deployment_create": (c_int, _p, c_size_t, _p, _p, _p),
    "sw_deployment_release": (None, _p),
    "sw_deployment_get_info": (POINTER(sw_deployment_info), _p),
    "sw_source_open_memory": (c_int, _p, c_size_t, _p, _p, _p, _p),
    "sw_source_close": (None, _p),
    "sw_source_graph": (c_int, _p, _p, _p, _p),
    "sw_tflite_embed": (c_int, _p, _p, _p, _p),
    "sw_embedding_save": (c_int, _p, _p, _p),
    "sw_embedding_destroy": (None, _p),
    "sw_workload_source": (_p, _p, u32),
    "sw_workload_open": (c_int, _p, _p, _p),
    "sw_workload_close": (None, _p),
    "sw_workload_deploy": (c_int, _p, _p, _p),
    "sw_workload_fit": (c_int, _p, _p, _p, _p, _p),
    "sw_function_fit": (c_int, _p, _p, _p, _p, _p, _p),
    "sw_diff_create": (c_int, _p, u32, c_double, _p, _p),
    "sw_diff_destroy": (None, _p),
    "sw_profile_find": (c_int, c_char_p, _p, _p),
    "sw_profile_load": (c_int, c_char_p, _p, _p),
    "sw_profile_load_memory": (c_int, _p, c_size_t, _p, _p, _p),
    "sw_profile_of_device": (sw_profile, _p),
    "sw_profile_read_driver_version": (c_int, c_char_p, _p, _p),
    "sw_admit": (c_int, _p, _p, _p),
    "sw_admission_release": (None, _p),
    "sw_admission_get_info": (POINTER(sw_admission_info), _p),
    "sw_admission_finding": (POINTER(sw_finding), _p, c_int),
    "sw_admission_obstacle": (POINTER(sw_obstacle), _p, u32),
    "sw_axis_name": (c_char_p, c_int),
    "sw_ort_create": (c_int, _p, _p, _p, _p),
    "sw_ort_destroy": (None, _p),
    "sw_ort_replay": (_p, _p),
    "sw_ort_attach": (c_int, _p, _p, _p, _p),
    "sw_ort_detach": (None, _p),
    "sw_ort_begin": (c_int, _p, _p, _p),
    "sw_ort_end": (c_int, _p, _p),
    "sw_ort_cancel": (c_int, _p, _p),
    "sw_replay_get_stats": (sw_replay_stats, _p),
    "sw_replay_save": (c_int, _p, _p, _p),
    "sw_replay_load": (c_int, _p, _p, _p),
    "sw_workload_advise": (c_int, _p, _p, _p),
    "sw_advice_destroy": (None, _p),
    "sw_workload_report": (c_int, _p, u64, _p, _p),
    "sw_report_destroy": (None, _p),
    "sw_report_write": (c_int, _p, _p, _p),
    "sw_report_save": (c_int, _p, _p, _p),
    "sw_chooser_knows": (c_bool, c_char_p),
    "sw_chooser_open": (c_int, c_char_p, _p, _p, _p, _p),
    "sw_chooser_list": (None, _p, _p),
    "sw_device_release": (None, _p),
    "sw_device_get_counters": (sw_device_counters, _p),
    "sw_arg_kind_name": (c_char_p, c_int),
    "sw_workload_find_state": (c_int, _p, _p, _p, _p),
    "sw_opencl_build_file": (c_int, _p, c_char_p, c_char_p, _p, _p),
    "sw_opencl_add_program": (c_int, _p, _p, _p, _p),
    "sw_session_open": (c_int, _p, _p, _p, _p),
    "sw_session_close": (c_int, _p, _p),
    "sw_session_get_info": (POINTER(sw_session_info), _p),
    "sw_session_write": (c_int, _p, u32, c_char_p, _p, u64, _p),
    "sw_session_read": (c_int, _p, u32, c_char_p, _p, u64, _p),
    "sw_session_reset": (c_int, _p, _p),
    "sw_session_run": (c_int, _p, u32, _p, _p),
    "sw_witness_run": (c_int, _p, _p, c_size_t, _p, _p, _p, _p),
}
