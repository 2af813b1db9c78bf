# This folder also builds on its own against an installed Tinct, as the start of a new backend.
cmake_minimum_required(VERSION 3.22)
set(name interp)
if(NOT TARGET Tinct::abi)
    project(Backend LANGUAGES C)
    find_package(Tinct REQUIRED)
    set(BACKEND_NAME interp CACHE STRING "The name by which hosts choose this backend")
    set(name ${BACKEND_NAME})
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(FFI REQUIRED IMPORTED_TARGET libffi)

tinct_add_plugin(${name} foreign.c ops.c plugin.c run.c tags.c)
target_compile_definitions(tinct-${name} PRIVATE BACKEND_NAME="${name}")
target_link_libraries(tinct-${name} PRIVATE Tinct::runtime PkgConfig::FFI)
