add_subdirectory(runtime)
if(TINCT_LLVM_FOUND)
    add_subdirectory(llvm)
endif()
