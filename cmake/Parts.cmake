# Sets slotwise_parts to the folders to build beside libslotwise: those of SLOTWISE_PARTS, and the ones that they need.
set(known_parts witness sim cuda opencl chooser onnx replay formats workload admission cli) # each after its needs
set(slotwise_chooser_needs sim cuda opencl)
set(slotwise_formats_needs onnx replay)
set(slotwise_workload_needs formats onnx replay sim)
set(slotwise_cli_needs ${known_parts})
set(slotwise_all_needs ${known_parts})

set(wanted_parts ${SLOTWISE_PARTS})
foreach(part ${SLOTWISE_PARTS})
  if(NOT part IN_LIST known_parts AND NOT part MATCHES "^(all|core)$")
    message(FATAL_ERROR "SLOTWISE_PARTS: there is no part \"${part}\"; there are all;core;${known_parts}")
  endif()
  list(APPEND wanted_parts ${slotwise_${part}_needs})
endforeach()

set(slotwise_parts "")
foreach(part ${known_parts})
  if(part IN_LIST wanted_parts)
    list(APPEND slotwise_parts ${part})
  endif()
endforeach()
