# Never built from here: test_hook.py compiles it. The target tells clang-tidy how.
add_library(onnxruntime_declarations OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/runtime/declarations.c)
