if(NOT TINCT_LLVM_FOUND)
    message(WARNING "Leaving out the cpu backend: found no llvm-config of LLVM 19 or later")
    return()
endif()

tinct_add_plugin(cpu copies.c launch.c loops.c object.c plugin.c program.c symbols.c threads.c)
target_link_libraries(tinct-cpu PRIVATE Tinct::cache Threads::Threads)
tinct_add_codegen(cpu x86
    codegen/codegen.c codegen/hooks.c codegen/layout.c codegen/maths.c codegen/rows.c
    codegen/windows.c)
