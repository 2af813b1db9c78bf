# Writes the C source OUTPUT, which identifies the code generator LIBRARY and its version of LLVM.
file(SHA1 ${LIBRARY} hash)
file(WRITE ${OUTPUT} "const char tinct_codegen_build[] = \"LLVM ${LLVM} ${hash}\";\n")
