slotwise_sources(witness_sources devices/witness)
slotwise_library(slotwise_witness DESCRIPTION "Kernels that test any Slotwise plan" SOURCES ${witness_sources})
