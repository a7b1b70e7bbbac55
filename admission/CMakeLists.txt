slotwise_sources(sources admission)
slotwise_library(slotwise_admission DESCRIPTION "Admission of graphs to devices, and a reader of GPU code objects"
                 SOURCES ${sources} PACKAGES libzstd liblz4 zlib)
