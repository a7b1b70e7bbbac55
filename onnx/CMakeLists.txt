slotwise_sources(sources onnx)
slotwise_library(slotwise_onnx DESCRIPTION "ONNX models as Slotwise graphs" SOURCES ${sources} LIBS protobuf-nanopb m)
