# The tinct package. After a build, PYTHONPATH=<build>/python has it.
if(SKBUILD)
    set(need REQUIRED)
else()
    find_program(Python_EXECUTABLE python3 HINTS /usr/bin) # where the tests' packages are
endif()
find_package(Python 3.10 ${need} COMPONENTS Interpreter Development.Module)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h ${need})
if(NOT Python_FOUND OR NOT DLPACK_INCLUDE_DIR)
    message(NOTICE "Leaving out the Python package, which needs Python.h and dlpack/dlpack.h")
    return()
endif()

# The evaluator's callbacks are not stable, so libtinct does not export them: the extension holds the
# core's own objects. Like libtinct it lies in lib/, where it finds the plugins.
Python_add_library(tinct_python MODULE WITH_SOABI
    native/bundle.c native/convert.c native/evaluate.c native/exchange.c native/gradients.c
    native/interrupt.c native/kernel.c native/launch.c native/module.c native/profile.c
    native/session.c native/storage.c
    ${PROJECT_SOURCE_DIR}/core/hosted.c $<TARGET_OBJECTS:tinct>)
set_target_properties(tinct_python PROPERTIES OUTPUT_NAME _native INTERPRETER ${Python_EXECUTABLE})
target_include_directories(tinct_python PRIVATE $<TARGET_PROPERTY:tinct,INCLUDE_DIRECTORIES>)
target_include_directories(tinct_python SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
pkg_check_modules(FFI REQUIRED IMPORTED_TARGET libffi) # the core's libraries name it
get_target_property(core_libraries tinct LINK_LIBRARIES)
target_link_libraries(tinct_python PRIVATE ${core_libraries})
target_link_options(tinct_python PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)

set(package ${CMAKE_CURRENT_BINARY_DIR}/tinct)
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS tinct/*.py tinct/_alias)
foreach(path IN LISTS sources CMAKE_LIBRARY_OUTPUT_DIRECTORY CMAKE_RUNTIME_OUTPUT_DIRECTORY)
    cmake_path(GET path FILENAME name)
    file(CREATE_LINK ${path} ${package}/${name} SYMBOLIC)
endforeach()

# A wheel installs the whole of Tinct within the package.
if(SKBUILD)
    install(TARGETS tinct_python DESTINATION lib)
endif()
