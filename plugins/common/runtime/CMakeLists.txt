add_library(tinct_runtime STATIC child.c codegen.c host_memory.c host_transfer.c pool.c)
add_library(Tinct::runtime ALIAS tinct_runtime)
set_target_properties(tinct_runtime PROPERTIES EXPORT_NAME runtime)
target_include_directories(tinct_runtime PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(tinct_runtime PUBLIC tinct_abi tinct_settings)

# Only a `main`, for tinct_add_codegen.
add_library(tinct_isolated STATIC isolated.c)
add_library(Tinct::isolated ALIAS tinct_isolated)
set_target_properties(tinct_isolated PROPERTIES EXPORT_NAME isolated)
target_link_libraries(tinct_isolated PUBLIC tinct_runtime)

install(TARGETS tinct_isolated tinct_runtime EXPORT Tinct)
install(DIRECTORY include/ TYPE INCLUDE)
