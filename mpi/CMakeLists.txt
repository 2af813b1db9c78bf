option(TINCT_MPI "Build libtinct_mpi, if there is an MPI" ON)
if(TINCT_MPI)
    find_package(MPI QUIET COMPONENTS C)
endif()
if(NOT TINCT_MPI OR NOT MPI_C_FOUND)
    message(STATUS "Leaving out libtinct_mpi")
    return()
endif()

add_library(tinct_mpi SHARED collectives.c rows.c split.c)
add_library(Tinct::mpi ALIAS tinct_mpi)
set_target_properties(tinct_mpi PROPERTIES EXPORT_NAME mpi INSTALL_RPATH $ORIGIN
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(tinct_mpi PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
# A host links MPI itself, so find_package(Tinct) asks nobody else for it.
target_link_libraries(tinct_mpi PUBLIC tinct $<BUILD_INTERFACE:MPI::MPI_C>)

install(TARGETS tinct_mpi EXPORT TinctMpi COMPONENT mpi)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT mpi)
install(EXPORT TinctMpi NAMESPACE Tinct:: DESTINATION lib/cmake/Tinct COMPONENT mpi)
