add_library(tinct_abi STATIC
    arena.c evaluate.c features.c ir.c literal.c print.c read.c scalar.c verify.c)
add_library(Tinct::abi ALIAS tinct_abi)
set_target_properties(tinct_abi PROPERTIES EXPORT_NAME abi)
target_include_directories(tinct_abi PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(tinct_abi PUBLIC m)

install(TARGETS tinct_abi EXPORT Tinct)
install(DIRECTORY include/ TYPE INCLUDE)
