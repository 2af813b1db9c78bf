# Finds LLVM, and builds the half of a plugin that needs it.
set(TINCT_STATIC_LLVM OFF CACHE STRING
    "Link LLVM into the code generators, so that they need none installed: ON, OFF or AUTO")
find_program(TINCT_LLVM_CONFIG
    NAMES llvm-config-19 llvm-config-20 llvm-config-21 llvm-config-22 llvm-config
    DOC "The llvm-config of LLVM 19 to 22")

function(tinct_ask_llvm result)
    execute_process(COMMAND ${TINCT_LLVM_CONFIG} ${ARGN} COMMAND_ERROR_IS_FATAL ANY
        OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE)
    separate_arguments(answer UNIX_COMMAND "${answer}")
    set(${result} ${answer} PARENT_SCOPE)
endfunction()

set(TINCT_LLVM_FOUND FALSE)
if(TINCT_LLVM_CONFIG AND NOT TINCT_LOAD_ONLY)
    tinct_ask_llvm(TINCT_LLVM_VERSION --version)
    tinct_ask_llvm(TINCT_LLVM_INCLUDE_DIR --includedir)
    if(TINCT_LLVM_VERSION VERSION_GREATER_EQUAL 19)
        set(TINCT_LLVM_FOUND TRUE)
    endif()
endif()

# Some systems package LLVM's archives, or the libraries that they call, apart from LLVM.
if(TINCT_LLVM_FOUND AND TINCT_STATIC_LLVM STREQUAL AUTO)
    execute_process(COMMAND ${TINCT_LLVM_CONFIG} --link-static --system-libs core
        RESULT_VARIABLE no_archives OUTPUT_VARIABLE libraries ERROR_QUIET)
    separate_arguments(libraries UNIX_COMMAND "${libraries}")
    file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/nothing.c "int main(void) { return 0; }\n")
    try_compile(linked ${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_CURRENT_BINARY_DIR}/nothing.c
        LINK_LIBRARIES ${libraries} stdc++)
    if(no_archives OR NOT linked)
        message(WARNING "LLVM cannot be linked statically here, so this build needs it installed")
        set(TINCT_STATIC_LLVM OFF)
    endif()
    unset(linked CACHE)
endif()

# Sets RESULT to whether LLVM was found, and has a target such as NVPTX.
function(tinct_llvm_has_target target result)
    set(${result} FALSE PARENT_SCOPE)
    if(TINCT_LLVM_FOUND)
        tinct_ask_llvm(built --targets-built)
        if(target IN_LIST built)
            set(${result} TRUE PARENT_SCOPE)
        endif()
    endif()
endfunction()

function(tinct_link_llvm target component)
    if(TINCT_STATIC_LLVM)
        tinct_ask_llvm(folder --libdir)
        tinct_ask_llvm(libraries --link-static --libs --system-libs
            passes linker irreader bitwriter ${component})
        target_link_libraries(${target} PRIVATE -L${folder} ${libraries} stdc++)
        target_link_options(${target} PRIVATE LINKER:--gc-sections,--as-needed)
    else()
        tinct_ask_llvm(libraries --link-shared --libfiles)
        target_link_libraries(${target} PRIVATE ${libraries})
        # Debian's own folder for LLVM has only links, of a package that a .deb must not need.
        list(GET libraries 0 first)
        file(REAL_PATH ${first} first)
        cmake_path(GET first PARENT_PATH folder)
        set_property(TARGET ${target} PROPERTY INSTALL_RPATH ${folder})
    endif()
endfunction()

# Makes FOLDER/tinct-NAME, in which users' LLVM and assembly are compiled.
function(tinct_add_isolated name folder)
    set(nothing ${CMAKE_CURRENT_BINARY_DIR}/${name}_isolated.c)
    file(CONFIGURE OUTPUT ${nothing} CONTENT "int main(int argc, char **argv);\n")
    add_executable(tinct-${name}-isolated ${nothing})
    set_target_properties(tinct-${name}-isolated PROPERTIES OUTPUT_NAME tinct-${name}
        RUNTIME_OUTPUT_DIRECTORY ${folder})
    target_link_libraries(tinct-${name}-isolated PRIVATE Tinct::isolated)
    add_dependencies(tinct-${name} tinct-${name}-isolated)
endfunction()

# tinct_add_codegen(NAME COMPONENT SOURCE... [LIBRARIES target...]) gives the plugin NAME its other
# half, the target tinct-NAME-codegen. COMPONENT is a list of LLVM's architectures, such as
# nvptx. LIBRARIES are those that use LLVM, and so must come before it in a static link.
function(tinct_add_codegen name component)
    set(half tinct-${name}-codegen)
    cmake_parse_arguments(PARSE_ARGV 2 given "" "" LIBRARIES)
    add_library(${half} MODULE ${given_UNPARSED_ARGUMENTS})
    set_target_properties(${half} PROPERTIES
        OUTPUT_NAME tinct-${name}
        C_VISIBILITY_PRESET hidden
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tinct/codegen)
    target_include_directories(${half} SYSTEM PRIVATE ${TINCT_LLVM_INCLUDE_DIR})
    target_link_libraries(${half} PRIVATE ${given_LIBRARIES} Tinct::llvm)
    tinct_link_llvm(${half} "${component}")
    target_link_options(${half} PRIVATE
        LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/codegen.map)
    tinct_add_isolated(${name} ${PROJECT_BINARY_DIR}/lib/tinct/codegen)
    install(TARGETS ${half} tinct-${name}-isolated DESTINATION lib/tinct/codegen)

    set(stamp ${CMAKE_CURRENT_BINARY_DIR}/${name}_codegen_build.c)
    add_custom_command(OUTPUT ${stamp} DEPENDS ${half} VERBATIM
        COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:${half}> -DLLVM=${TINCT_LLVM_VERSION}
            -DOUTPUT=${stamp} -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/TinctStamp.cmake)
    target_sources(tinct-${name} PRIVATE ${stamp})
    target_link_libraries(tinct-${name} PRIVATE Tinct::runtime)
endfunction()
