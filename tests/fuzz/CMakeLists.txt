# Any build gives each target its seeds. With TINCT_SANITIZE=fuzzer-no-link,... and Clang, the
# targets are fuzzers, which scripts/stress runs.
find_program(TINCT_PYTEST_PYTHON python3 HINTS /usr/bin REQUIRED)
set(here ${CMAKE_CURRENT_BINARY_DIR})

foreach(name inert stained)
    add_library(tinct-${name} MODULE inert.c)
    set_target_properties(tinct-${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${here}/plugins)
    target_compile_definitions(tinct-${name} PRIVATE STAINS=$<STREQUAL:${name},stained>)
    target_link_libraries(tinct-${name} PRIVATE inner_interp)
endforeach()

add_library(fuzz_shared STATIC fuzz.c
    ${PROJECT_SOURCE_DIR}/core/format/archive.c ${PROJECT_SOURCE_DIR}/core/format/json.c)
target_include_directories(fuzz_shared PRIVATE $<TARGET_PROPERTY:tinct,INCLUDE_DIRECTORIES>)
target_compile_definitions(fuzz_shared PUBLIC INERT_FOLDER="${here}/plugins")
target_link_libraries(fuzz_shared PUBLIC tinct tinct_abi PkgConfig::CJSON)
if(TINCT_SANITIZE MATCHES fuzzer)
    target_link_options(fuzz_shared INTERFACE -fsanitize=fuzzer)
else()
    target_sources(fuzz_shared PRIVATE repeat.c)
endif()

add_test(NAME fuzz_seeds
    COMMAND ${TINCT_PYTEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/seeds.py ${here}/seeds)
set_tests_properties(fuzz_seeds PROPERTIES
    ENVIRONMENT TINCT=$<TARGET_FILE:tinct_cli> FIXTURES_SETUP fuzz_seeds)

add_custom_target(fuzzers DEPENDS tinct_cli tinct-interp tinct-inert tinct-stained)
foreach(name bundle cache_entry config ir npy source statement trace)
    add_executable(fuzz_${name} ${name}.c)
    set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${here})
    target_link_libraries(fuzz_${name} PRIVATE fuzz_shared)
    add_dependencies(fuzzers fuzz_${name})
    add_test(NAME fuzz_${name} COMMAND sh -c "./fuzz_${name} seeds/${name}/*")
    set_tests_properties(fuzz_${name} PROPERTIES FIXTURES_REQUIRED fuzz_seeds)
endforeach()

set(cli ${PROJECT_SOURCE_DIR}/cli)
target_sources(fuzz_npy PRIVATE ${cli}/messages.c ${cli}/npy.c ${cli}/scalars.c)
target_include_directories(fuzz_npy PRIVATE ${cli})
target_include_directories(fuzz_cache_entry PRIVATE ${PROJECT_SOURCE_DIR}/cache)
target_link_libraries(fuzz_cache_entry PRIVATE Tinct::cache)
