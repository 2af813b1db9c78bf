# Builds within Tinct's tree, or on its own against an installed copy.
cmake_minimum_required(VERSION 3.22)
project(TinctExamples LANGUAGES C)

if(NOT TARGET Tinct::tinct)
    find_package(Tinct REQUIRED)
endif()

add_executable(saxpy saxpy.c)
target_link_libraries(saxpy PRIVATE Tinct::tinct)
