# find_package(Tinct) gives hosts Tinct::tinct, and plugins tinct_add_plugin and the kit's libraries.
include(CMakeFindDependencyMacro)
find_dependency(Threads)

include(${CMAKE_CURRENT_LIST_DIR}/TinctTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/TinctMpi.cmake OPTIONAL)
include(${CMAKE_CURRENT_LIST_DIR}/TinctPlugin.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/TinctCodegen.cmake)
