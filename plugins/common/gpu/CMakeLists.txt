add_library(tinct_gpu STATIC device.c extensions.c growing.c launch.c memory.c program.c)
add_library(Tinct::gpu ALIAS tinct_gpu)
set_target_properties(tinct_gpu PROPERTIES EXPORT_NAME gpu)
target_include_directories(tinct_gpu PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(tinct_gpu PUBLIC tinct_runtime tinct_cache)

install(TARGETS tinct_gpu EXPORT Tinct)
install(DIRECTORY include/ TYPE INCLUDE)
