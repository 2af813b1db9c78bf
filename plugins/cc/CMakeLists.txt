# The files in support/ go into the generated C, so the plugin carries their text.
set(texts "")
foreach(name launch scalar effects scatter run format module)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS support/${name}.h)
    file(READ support/${name}.h hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes ${hex})
    string(APPEND texts "const char cc_${name}_text[] = {${bytes}0};\n")
endforeach()
file(CONFIGURE OUTPUT texts.c CONTENT "${texts}")

tinct_add_plugin(cc body.c code.c compile.c lanes.c launch.c memory.c module.c names.c plugin.c
    rows.c stages.c strips.c team.c toolchain.c unit.c values.c version.c
    ${CMAKE_CURRENT_BINARY_DIR}/texts.c)
target_compile_definitions(tinct-cc PRIVATE CC_PROCESSOR="${CMAKE_SYSTEM_PROCESSOR}")
target_include_directories(tinct-cc PRIVATE ${XXHASH_INCLUDE_DIRS})
target_link_libraries(tinct-cc PRIVATE Tinct::analysis Tinct::cache Tinct::runtime)

find_package(OpenMP QUIET COMPONENTS C)
if(OpenMP_C_FOUND)
    target_link_libraries(tinct-cc PRIVATE OpenMP::OpenMP_C)
    # OpenMP's threads take a moment to end, and its library must not be unloaded under them.
    target_link_options(tinct-cc PRIVATE LINKER:-z,nodelete)
else()
    message(STATUS "No OpenMP: the cc backend will use one thread, or the host's")
endif()
