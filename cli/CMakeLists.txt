pkg_check_modules(PNG REQUIRED IMPORTED_TARGET libpng)

add_subdirectory(conform)

add_executable(tinct_cli
    backends.c cache.c compile.c export.c main.c messages.c npy.c options.c output.c picture.c
    progress.c replay.c run.c scalars.c tapes.c transfers.c)
set_target_properties(tinct_cli PROPERTIES OUTPUT_NAME tinct INSTALL_RPATH $ORIGIN/../lib)
target_link_libraries(tinct_cli PRIVATE tinct_conform tinct tinct_abi PkgConfig::CJSON PkgConfig::PNG)

install(TARGETS tinct_cli)
