slotwise_sources(sources workload)
slotwise_library(slotwise_workload DESCRIPTION "From files and bindings to plans, their total, fit, diff and golden checks"
                 SOURCES ${sources} USES slotwise_formats slotwise_onnx slotwise_sim LIBS m)
