add_library(tinct_gpu_llvm STATIC atomics.c blocks.c copies.c generate.c grid.c link.c reduce.c thread.c)
add_library(Tinct::gpu_llvm ALIAS tinct_gpu_llvm)
set_target_properties(tinct_gpu_llvm PROPERTIES EXPORT_NAME gpu_llvm)
target_include_directories(tinct_gpu_llvm SYSTEM PRIVATE ${TINCT_LLVM_INCLUDE_DIR})
target_include_directories(tinct_gpu_llvm PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/plugins/common/gpu/include>)
target_link_libraries(tinct_gpu_llvm PUBLIC tinct_llvm)

install(TARGETS tinct_gpu_llvm EXPORT Tinct)
