slotwise_sources(sources formats)
slotwise_library(slotwise_formats DESCRIPTION "Opens any of Slotwise's inputs by its content"
                 SOURCES ${sources} USES slotwise_onnx slotwise_replay
                 OBJECTS slotwise_gzip slotwise_writing PACKAGES yajl zlib)
