pkg_check_modules(FFI REQUIRED IMPORTED_TARGET libffi)
pkg_check_modules(XXHASH REQUIRED libxxhash) # only its header is used

add_library(tinct SHARED
    arguments.c array.c array_arguments.c cache.c closure.c config.c devices.c discovery.c error.c
    export_source.c external.c field.c files.c indirect.c ir_module.c kernel.c launch.c lock.c map.c
    module.c notes.c planes.c program.c ranges.c runtime.c services.c staging.c strided.c top_level.c
    trees.c types.c view.c workers.c
    bundle/derivatives.c bundle/export.c bundle/kernels.c bundle/load.c bundle/manifest.c
    bundle/programs.c
    format/archive.c format/descriptions.c format/json.c
    gradients/check.c gradients/derivatives.c gradients/draws.c gradients/record.c
    gradients/shadows.c gradients/tape.c
    profile/memory.c profile/report.c profile/timing.c
    trace/compare.c trace/play_launch.c trace/record.c trace/regions.c trace/replay.c)
add_library(Tinct::tinct ALIAS tinct)
set_target_properties(tinct PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(tinct
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
        $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/abi/include> $<INSTALL_INTERFACE:include>
    PRIVATE . ${PROJECT_SOURCE_DIR} ${XXHASH_INCLUDE_DIRS})
target_link_libraries(tinct PRIVATE
    tinct_compiler tinct_cache tinct_abi PkgConfig::CJSON PkgConfig::FFI)
target_link_options(tinct PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libtinct.map LINKER:-Bsymbolic-functions)

install(TARGETS tinct EXPORT Tinct)
install(DIRECTORY include/ TYPE INCLUDE)
