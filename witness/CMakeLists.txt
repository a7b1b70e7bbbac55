slotwise_sources(witness_sources witness)
slotwise_library(slotwise_witness DESCRIPTION "Kernels that test any Slotwise plan" SOURCES ${witness_sources})
