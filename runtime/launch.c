/* Packets, and their launch. Nothing here allocates, or does work that grows with the graph. */
#include "base/options.h"
#include "runtime/slot.h"

SW_STATIC_ASSERT(sizeof(sw_packet) == SW_MAX_PACKET_BYTES);

/* Which of the payload's values have been given. */
typedef struct value_set {
    uint64_t words[SW_MAX_PAYLOAD_VALUES / 64];
} value_set;

static bool has_value(const value_set *set, uint32_t index) {
    return set->words[index / 64] >> (index % 64) & 1;
}

static const char *value_name(const sw_record *record, uint32_t index) {
    uint32_t tensor_count = record->executable.tensor_count;
    return index < tensor_count ? record->payload[index].name : record->info->scalars[index - tensor_count].name;
}

/* Finds the place in the payload of a tensor or scalar, and marks it as given. */
static inline sw_status claim(const sw_record *record, bool scalar, const char *name, uint32_t position,
                              value_set *given, uint32_t *out_index, sw_error *error) {
    const char *what = scalar ? "scalar" : "unbound buffer";
    uint32_t count = scalar ? record->info->scalar_count : record->executable.tensor_count;
    const sw_table *names = scalar ? &record->scalar_names : &record->tensor_names;
    uint32_t first = scalar ? record->executable.tensor_count : 0;
    /* Names usually come in the graph's order, and comparing one costs less than hashing it. */
    bool in_place = name == NULL || (position < count && strcmp(name, value_name(record, first + position)) == 0);
    uint32_t index = in_place ? position : sw_table_find_name(names, name);
    if (index >= count) {
        return name != NULL ? sw_fail(error, SW_INVALID_ARGUMENT, "it has no %s \"%s\"", what, name)
                            : sw_fail(error, SW_INVALID_ARGUMENT, "it has no %s at position %u", what, position);
    }
    index += first;
    if (has_value(given, index)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%s \"%s\" is given twice", what, value_name(record, index));
    }
    given->words[index / 64] |= 1ULL << (index % 64);
    *out_index = index;
    return SW_OK;
}

static sw_status pack_values(const sw_slot *slot, sw_record *record, const sw_launch_args *args, uint64_t *values,
                             sw_error *error) {
    value_set given = {{0}};
    uint32_t index;
    uint32_t tensor_count = record->executable.tensor_count;
    for (uint32_t i = 0; i < args->tensor_count; i++) {
        const sw_tensor *tensor = &args->tensors[i];
        SW_TRY(claim(record, false, tensor->name, i, &given, &index, error));
        const sw_payload_buffer *buffer = &record->payload[index];
        if (tensor->bytes < buffer->bytes) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "buffer \"%s\" needs %" PRIu64 " bytes, but is given %" PRIu64,
                           buffer->name, buffer->bytes, tensor->bytes);
        }
        values[index] = (uintptr_t)tensor->address;
    }
    for (uint32_t i = 0; i < args->scalar_count; i++) {
        SW_TRY(claim(record, true, args->scalars[i].name, i, &given, &index, error));
        values[index] = 0;
        memcpy(&values[index], &args->scalars[i].value,
               sw_arg_literal_bytes(record->executable.scalar_types[index - tensor_count]));
    }
    if (args->tensor_count == tensor_count && args->scalar_count == record->info->scalar_count) {
        return sw_record_check_addresses(slot, record, values, error);
    }
    for (index = 0; has_value(&given, index);) {
        index++;
    }
    return sw_fail(error, SW_INVALID_ARGUMENT, "%s \"%s\" is missing from the launch's arguments",
                   index < tensor_count ? "unbound buffer" : "scalar", value_name(record, index));
}

static sw_status pack(const sw_slot *slot, sw_record *record, const sw_launch_args *args, sw_packet *packet,
                      size_t *out_bytes, sw_error *error) {
    sw_launch_args read;
    if (args != NULL && args->struct_size == sizeof read) {
        read = *args;
    } else {
        SW_TRY(SW_READ_STRUCT(sw_launch_args, args, &read, error));
    }
    if ((read.tensor_count > 0 && read.tensors == NULL) || (read.scalar_count > 0 && read.scalars == NULL)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_launch_args has a count without its array");
    }
    if (pack_values(slot, record, &read, packet->fields.values, error) != SW_OK) {
        sw_error_prefix(error, "graph \"%s\"", record->info->properties.name);
        return SW_INVALID_ARGUMENT;
    }
    *out_bytes = sw_packet_bytes(read.tensor_count + read.scalar_count);
    packet->fields.header = (sw_invocation){.abi_version = SW_ABI_VERSION,
                                            .header_bytes = sizeof(sw_invocation),
                                            .mode = slot->mode,
                                            .callable_id = record->executable.id,
                                            .generation = record->executable.generation,
                                            .tensor_count = (int32_t)read.tensor_count,
                                            .scalar_count = (int32_t)read.scalar_count,
                                            .payload_bytes = *out_bytes - sizeof(sw_invocation)};
    packet->fields.slot_generation = slot->registry.identity.fields.slot_generation;
    size_t last = *out_bytes / sizeof(uint64_t) - 1;
    packet->words[last] = sw_checksum(packet->words, last);
    return SW_OK;
}

/* The checks that need the streams. Fills in all of the launch but its packet. */
static sw_status begin_launch(const sw_slot *slot, const sw_record *record, sw_stream caller, sw_launch *out_launch,
                              sw_error *error) {
    sw_device *device = slot->memory.device;
    /* Prepare has checked the other two, so the full check is needed only to say what is wrong. */
    if (caller.device != device || caller.role != SW_STREAM_CALLER || caller.handle == NULL ||
        caller.handle == slot->control.handle || caller.handle == slot->compute.handle) {
        SW_TRY(sw_roles_check(device, &(sw_streams){caller, slot->control, slot->compute}, SW_STREAM_CALLER, error));
    }
    uint64_t callers = 0;
    uint64_t controls = 0;
    SW_TRY(SW_DEVICE_CALL(device, capture_id, error, caller.handle, &callers));
    sw_status status = SW_DEVICE_CALL(device, capture_id, error, slot->control.handle, &controls);
    if (status == SW_INVALID_STATE || (controls != 0 && controls != callers)) {
        return sw_fail(error, SW_BUSY, "the slot's streams stay in another stream's capture until that ends");
    }
    *out_launch = (sw_launch){.executable = &record->executable,
                              .captured = callers != 0,
                              .control = slot->control,
                              .compute = slot->compute,
                              .origin = sw_origin_of(caller.handle)};
    return status;
}

static sw_status enqueue(sw_slot *slot, sw_stream caller, sw_launch *launch, const sw_packet *packet, size_t bytes,
                         sw_error *error) {
    launch->origin.launch = ++slot->launches;
    launch->packet = packet;
    launch->packet_bytes = (uint32_t)bytes;
    sw_status status = sw_chain_enqueue(slot->events, caller, launch, &slot->poison);
    slot->poison.status = status;
    return status == SW_OK ? SW_OK : sw_fail(error, status, "%s; the slot is poisoned", slot->poison.message);
}

static sw_status launch_locked(sw_slot *slot, sw_callable callable, const sw_launch_args *args, sw_stream caller,
                               sw_error *error) {
    sw_record *record;
    sw_packet packet;
    size_t bytes;
    sw_launch launch;
    SW_TRY(sw_slot_find(slot, callable, &record, error));
    SW_TRY(pack(slot, record, args, &packet, &bytes, error));
    SW_TRY(begin_launch(slot, record, caller, &launch, error));
    return enqueue(slot, caller, &launch, &packet, bytes, error);
}

sw_status sw_slot_launch(sw_slot *slot, sw_callable callable, const sw_launch_args *args, sw_stream caller,
                         sw_error *error) {
    SW_TRY(sw_slot_lock(slot, error));
    sw_status status = launch_locked(slot, callable, args, caller, error);
    pthread_mutex_unlock(&slot->lock);
    return status;
}

sw_status sw_slot_pack(sw_slot *slot, sw_callable callable, const sw_launch_args *args, void *out_packet,
                       size_t *out_bytes, sw_error *error) {
    SW_TRY(sw_slot_lock(slot, error));
    sw_record *record;
    sw_packet packet;
    sw_status status = sw_slot_find(slot, callable, &record, error);
    if (status == SW_OK && (status = pack(slot, record, args, &packet, out_bytes, error)) == SW_OK) {
        memcpy(out_packet, &packet, *out_bytes);
    }
    pthread_mutex_unlock(&slot->lock);
    return status;
}

static sw_status submit_locked(sw_slot *slot, sw_callable callable, const sw_packet *packet, size_t bytes,
                               sw_stream caller, sw_error *error) {
    sw_record *record;
    sw_launch launch;
    SW_TRY(sw_slot_find(slot, callable, &record, error));
    SW_TRY(begin_launch(slot, record, caller, &launch, error));
    sw_refusal refusal = sw_registry_admit(&slot->registry, packet, bytes, callable.id, callable.generation);
    launch.doomed = refusal != SW_REFUSAL_NONE;
    if (launch.doomed && !(launch.captured && (slot->memory.device->info.capabilities & SW_DEVICE_SKIPS_REFUSED))) {
        return sw_fail(error, sw_refusal_status(refusal), "the packet is refused: %s", sw_refusal_text(refusal));
    }
    /* The packet may have been made elsewhere, or before a later binding. */
    if (!launch.doomed && sw_record_check_addresses(slot, record, packet->fields.values, error) != SW_OK) {
        sw_error_prefix(error, "graph \"%s\"", record->info->properties.name);
        return SW_INVALID_ARGUMENT;
    }
    return enqueue(slot, caller, &launch, packet, bytes, error);
}

sw_status sw_slot_submit(sw_slot *slot, sw_callable callable, const void *packet, size_t bytes, sw_stream caller,
                         sw_error *error) {
    sw_packet copy = {0};
    if (packet == NULL || bytes > sizeof copy) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the packet is NULL, or its length is above %zu bytes", sizeof copy);
    }
    memcpy(&copy, packet, bytes);
    SW_TRY(sw_slot_lock(slot, error));
    sw_status status = submit_locked(slot, callable, &copy, bytes, caller, error);
    pthread_mutex_unlock(&slot->lock);
    return status;
}
