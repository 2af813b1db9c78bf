cmake_minimum_required(VERSION 3.22)
project(Tinct VERSION 0.1.0 LANGUAGES C
    DESCRIPTION "A runtime for data-parallel kernels in the Taichi language")

option(TINCT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TINCT_WERROR "Treat warnings as errors" OFF)
set(TINCT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE TINCT_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
    $<$<BOOL:${TINCT_WERROR}>:-Werror>)
if(TINCT_SANITIZE)
    add_compile_options(-fsanitize=${TINCT_SANITIZE} -fno-sanitize-recover=all)
    add_link_options(-fsanitize=${TINCT_SANITIZE})
endif()

# The build tree has the shape of an installed one, so plugins are found the same way in both.
set(CMAKE_INSTALL_LIBDIR lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
include(GNUInstallDirs)
include(cmake/TinctPlugin.cmake)
include(cmake/TinctCodegen.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)

add_subdirectory(abi)
add_subdirectory(abi/settings)
add_subdirectory(cache)
add_subdirectory(compiler)
add_subdirectory(plugins/common)
add_subdirectory(plugins/cc)
add_subdirectory(plugins/cpu)
add_subdirectory(plugins/interp)
add_subdirectory(core)
add_subdirectory(cli)
include(cmake/install.cmake)

if(TINCT_TESTS)
    enable_testing()
    add_subdirectory(examples)
    add_subdirectory(tests)
endif()
