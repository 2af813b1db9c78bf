add_library(tinct_abi STATIC
    arena.c evaluate.c features.c ir.c literal.c print.c read.c scalar.c verify.c
    os/clock.c os/files.c os/libraries.c os/machine.c os/memory.c os/paths.c os/process.c
    os/program.c os/replacing.c os/threads.c)
add_library(Tinct::abi ALIAS tinct_abi)
set_target_properties(tinct_abi PROPERTIES EXPORT_NAME abi)
target_include_directories(tinct_abi PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/os/include>)
target_link_libraries(tinct_abi PUBLIC m Threads::Threads ${CMAKE_DL_LIBS})

install(TARGETS tinct_abi EXPORT Tinct)
install(DIRECTORY include/ TYPE INCLUDE)
