if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    set(architecture x86_64)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    set(architecture aarch64)
else()
    message(WARNING "Leaving out the cpu backend, which is for x86-64 and aarch64")
    return()
endif()
if(NOT TINCT_LLVM_FOUND AND NOT TINCT_LOAD_ONLY)
    message(WARNING "Leaving out the cpu backend: found no llvm-config of LLVM 19 or later")
    return()
endif()

tinct_add_plugin(cpu copies.c launch.c loops.c object.c pace.c plugin.c program.c sharing.c symbols.c
    threads.c transfers.c processor/${architecture}.c)
target_link_libraries(tinct-cpu PRIVATE Tinct::cache Tinct::runtime)
if(TINCT_LOAD_ONLY)
    file(CONFIGURE OUTPUT no_codegen.c CONTENT "const char tinct_codegen_build[] = \"none\";\n")
    target_sources(tinct-cpu PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/no_codegen.c)
    return()
endif()

tinct_ask_llvm(built --targets-built)
list(FILTER built INCLUDE REGEX "^(X86|AArch64)$")
tinct_add_codegen(cpu "${built}"
    codegen/blocks.c codegen/bounds.c codegen/codegen.c codegen/constants.c codegen/cost.c codegen/hooks.c
    codegen/layout.c codegen/maths.c codegen/optimise.c codegen/processors.c codegen/rows.c
    codegen/windows.c
    codegen/turns/choose.c codegen/turns/hazards.c codegen/turns/outline.c codegen/turns/parts.c
    codegen/turns/strips.c codegen/turns/totals.c)
list(TRANSFORM built PREPEND HAS_)
target_compile_definitions(tinct-cpu-codegen PRIVATE ${built})
