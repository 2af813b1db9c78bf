# Builds within Tinct's tree, or on its own against an installed copy.
cmake_minimum_required(VERSION 3.22)
project(TinctExamples LANGUAGES C)

if(NOT TARGET Tinct::tinct)
    find_package(Tinct REQUIRED)
endif()

add_executable(saxpy saxpy.c)
target_link_libraries(saxpy PRIVATE Tinct::tinct)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)
add_executable(halo halo.c)
target_link_libraries(halo PRIVATE Tinct::tinct PkgConfig::CJSON Threads::Threads)

add_executable(fit fit.c)
target_link_libraries(fit PRIVATE Tinct::tinct)

if(TARGET Tinct::mpi)
    find_package(MPI REQUIRED COMPONENTS C)
    add_executable(plate mpi/plate.c)
    target_link_libraries(plate PRIVATE Tinct::mpi MPI::MPI_C)
endif()
