slotwise_sources(sources admission)
slotwise_library(slotwise_admission DESCRIPTION "Admission of graphs to devices, and a reader of GPU code objects"
                 SOURCES ${sources} OBJECTS slotwise_gzip PACKAGES libzstd liblz4 zlib)
# A new axis must not compile until every switch handles it, even where other warnings are not errors.
target_compile_options(slotwise_admission_objects PRIVATE -Werror=switch)
