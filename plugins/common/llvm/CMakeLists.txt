add_library(tinct_llvm STATIC
    unit.c
    lower/address.c lower/arithmetic.c lower/atomics.c lower/batches.c lower/build.c lower/control.c
    lower/convert.c lower/divide.c lower/foreign.c lower/functions.c lower/lanes.c lower/memory.c
    lower/neighbours.c lower/reports.c lower/runs.c lower/slots.c lower/streams.c lower/tables.c
    lower/tasks.c lower/tiles.c)
add_library(Tinct::llvm ALIAS tinct_llvm)
set_target_properties(tinct_llvm PROPERTIES EXPORT_NAME llvm)
target_include_directories(tinct_llvm PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_include_directories(tinct_llvm SYSTEM PRIVATE ${TINCT_LLVM_INCLUDE_DIR})
target_link_libraries(tinct_llvm PUBLIC tinct_analysis tinct_runtime)

install(TARGETS tinct_llvm EXPORT Tinct)
install(DIRECTORY include/ TYPE INCLUDE)
