# Writes OUTPUT, a C file that holds the text of each .py file in FOLDER.
file(GLOB sources RELATIVE ${FOLDER} ${FOLDER}/*.py)
set(code "#include \"compiler/eval/prelude.h\"\n\nconst prelude_file prelude_files[] = {\n")
foreach(source ${sources})
    file(READ ${FOLDER}/${source} bytes HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
    string(APPEND code "    {\"<prelude>/${source}\", \"${bytes}\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${code}};\n")
