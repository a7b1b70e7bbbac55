slotwise_sources(chooser_sources devices/chooser)
slotwise_library(slotwise_chooser DESCRIPTION "Opens any of Slotwise's devices by its name" SOURCES ${chooser_sources}
                 USES slotwise_sim slotwise_cuda slotwise_opencl)
