# tinct_add_plugin(NAME SOURCE...) makes the target tinct-NAME, which builds and installs
# lib/tinct/libtinct-NAME.so with tinct_plugin_entry as its only export.
function(tinct_add_plugin name)
    add_library(tinct-${name} MODULE ${ARGN})
    set_target_properties(tinct-${name} PROPERTIES
        C_VISIBILITY_PRESET hidden
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tinct)
    target_link_libraries(tinct-${name} PRIVATE Tinct::abi)
    target_link_options(tinct-${name} PRIVATE
        LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map)
    install(TARGETS tinct-${name} LIBRARY DESTINATION lib/tinct)
endfunction()
