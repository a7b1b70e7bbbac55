slotwise_sources(sources replay)
slotwise_library(slotwise_replay DESCRIPTION "Records a framework's allocations, and serves them from one slot"
                 SOURCES ${sources})
# ONNX Runtime's exception for a refused request passes through the hook.
target_compile_options(slotwise_replay_objects PRIVATE -fexceptions)
# Tensors call into the hook for as long as they live.
target_link_options(slotwise_replay PRIVATE LINKER:-z,nodelete)
