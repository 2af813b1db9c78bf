add_library(tinct_analysis STATIC
    exits.c facts.c groups.c interior.c lifetimes.c neighbours.c ranges.c rounds.c shapes.c sums.c updates.c)
add_library(Tinct::analysis ALIAS tinct_analysis)
set_target_properties(tinct_analysis PROPERTIES EXPORT_NAME analysis)
target_include_directories(tinct_analysis PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(tinct_analysis PUBLIC tinct_abi)

install(TARGETS tinct_analysis EXPORT Tinct)
install(DIRECTORY include/ TYPE INCLUDE)
