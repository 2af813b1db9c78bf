# The stand-ins run x86-64 code.
if(NOT (TARGET tinct-cuda OR TARGET tinct-amdgpu) OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    return()
endif()

set(here ${CMAKE_CURRENT_BINARY_DIR})
set(scripts ${CMAKE_CURRENT_SOURCE_DIR})
set(tinct $<TARGET_FILE:tinct_cli>)
set(environment TINCT_PLUGIN_PATH=${here} TINCT_CACHE_DIR=${here}/cache)

add_library(standin OBJECT standin/kernels.c standin/streams.c standin/things.c
    ${PROJECT_SOURCE_DIR}/plugins/cpu/object.c ${PROJECT_SOURCE_DIR}/plugins/cpu/processor/x86_64.c)
set_property(SOURCE standin/kernels.c PROPERTY COMPILE_OPTIONS -fno-sanitize=address)
add_library(hosted OBJECT hosted.c)
set_target_properties(standin PROPERTIES C_VISIBILITY_PRESET default)
target_link_libraries(standin PUBLIC tinct_abi Threads::Threads m ${CMAKE_DL_LIBS})
target_include_directories(hosted SYSTEM PRIVATE ${TINCT_LLVM_INCLUDE_DIR})
target_link_libraries(hosted PUBLIC Tinct::gpu_llvm)

# Makes the backend hosted-NAME: the real plugin's objects, with the stand-in for its driver and a
# code generator for the host.
function(add_hosted_backend name source soname include)
    add_library(standin-${name} SHARED ${source})
    set_target_properties(standin-${name} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${soname}
        C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${here}/drivers)
    target_include_directories(standin-${name} SYSTEM PRIVATE ${include})
    target_include_directories(standin-${name} PRIVATE
        $<TARGET_PROPERTY:tinct_gpu,INTERFACE_INCLUDE_DIRECTORIES>)
    target_link_libraries(standin-${name} PRIVATE standin)

    add_library(tinct-hosted-${name} MODULE $<TARGET_OBJECTS:tinct-${name}>)
    set_target_properties(tinct-hosted-${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${here})
    target_link_libraries(tinct-hosted-${name} PRIVATE Tinct::gpu -Wl,--no-as-needed standin-${name})

    add_library(hosted-${name}-codegen MODULE)
    set_target_properties(hosted-${name}-codegen PROPERTIES OUTPUT_NAME tinct-hosted-${name}
        LIBRARY_OUTPUT_DIRECTORY ${here}/codegen)
    target_link_libraries(hosted-${name}-codegen PRIVATE hosted Tinct::gpu_llvm Tinct::llvm)
    tinct_link_llvm(hosted-${name}-codegen x86)
    tinct_add_isolated(hosted-${name} ${here}/codegen)
endfunction()

add_executable(gpu_images images.c)
add_executable(test_gpu_devices devices.c)
add_executable(test_gpu_executor executor.c failures.c harness.c)
set_target_properties(gpu_images test_gpu_devices test_gpu_executor PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${here})
target_link_libraries(gpu_images PRIVATE Tinct::gpu)
target_link_libraries(test_gpu_devices PRIVATE tinct PkgConfig::CMOCKA Threads::Threads)
target_link_libraries(test_gpu_executor PRIVATE Tinct::gpu PkgConfig::CMOCKA)

add_test(NAME gpu_clean COMMAND sh -c "rm -rf cache kernels && mkdir kernels")
set_tests_properties(gpu_clean PROPERTIES FIXTURES_SETUP gpu_clean)

find_program(TINCT_PYTEST_PYTHON python3 HINTS /usr/bin REQUIRED)

# A test on a stand-in, whose kernels are then compiled for the real targets.
function(add_hosted_test name)
    add_test(NAME gpu_${name} COMMAND ${ARGN})
    set_tests_properties(gpu_${name} PROPERTIES FIXTURES_REQUIRED gpu_clean
        FIXTURES_SETUP gpu_kernels ENVIRONMENT "${environment};HOSTED_KERNELS=${here}/kernels")
endfunction()

function(add_backend_tests name)
    add_hosted_test(${name}_conform ${tinct} conform hosted-${name})
    add_hosted_test(${name}_devices test_gpu_devices hosted-${name}
        $<TARGET_FILE:tinct-hosted-${name}>)
    add_hosted_test(${name}_executor test_gpu_executor $<TARGET_FILE:tinct-hosted-${name}>)
    add_hosted_test(${name}_workloads sh ${PROJECT_BINARY_DIR}/share/tinct/gpu/agree.sh ${tinct}
        hosted-${name} ${PROJECT_SOURCE_DIR}/bench/workloads)
    add_hosted_test(${name}_sparse ${TINCT_PYTEST_PYTHON} -B -m pytest -q -p no:cacheprovider
        ${PROJECT_SOURCE_DIR}/tests/sparse --tinct ${tinct} --backend hosted-${name}
        -k "nested or test_lists or life or shared or (wrap and 8) or headroom")
    set(language ${PROJECT_SOURCE_DIR}/tests/language)
    add_hosted_test(${name}_language ${TINCT_PYTEST_PYTHON} -B -m pytest -q -p no:cacheprovider
        ${language}/test_blocks.py ${language}/test_external.py ${language}/test_meshes.py
        ${language}/test_real_functions.py ${language}/test_textures.py
        --tinct ${tinct} --backend hosted-${name}
        -k "test_blocks or test_assembly or keyed or (gather and True) or (shape1 and repeat) or (131 and (references or compound))")
    add_hosted_test(${name}_halo sh ${scripts}/halo.sh $<TARGET_FILE:halo>
        ${PROJECT_SOURCE_DIR}/examples hosted-${name})
    if(TARGET differential)
        add_test(NAME gpu_${name}_differential COMMAND differential 1 40)
        set_tests_properties(gpu_${name}_differential PROPERTIES
            ENVIRONMENT "${environment};DIFFERENTIAL_BACKEND=hosted-${name}")
    endif()
    add_test(NAME gpu_${name}_commands COMMAND sh ${scripts}/commands.sh ${tinct} ${name}
        ${here} ${PROJECT_SOURCE_DIR}/bench/workloads)
endfunction()

# The sanitizers learn nothing from a second target.
function(add_target_tests name tool)
    set(targets ${ARGN})
    if(TINCT_SANITIZE)
        list(GET targets 0 targets)
    endif()
    foreach(target ${targets})
        add_test(NAME gpu_${target} COMMAND sh ${scripts}/accepts.sh $<TARGET_FILE:gpu_images>
            $<TARGET_FILE:tinct-${name}> ${target} ${here}/kernels ${tool})
        set_tests_properties(gpu_${target} PROPERTIES FIXTURES_REQUIRED gpu_kernels)
    endforeach()
endfunction()

function(add_proof_test)
    set(peer ${PROJECT_SOURCE_DIR}/bench/gpu/peer.cu)
    file(MAKE_DIRECTORY ${here}/proof/workloads)
    add_custom_command(OUTPUT ${here}/proof/peer.code DEPENDS ${peer} peer_shim.h VERBATIM
        COMMAND ${CMAKE_C_COMPILER} -O1 -fPIC -fno-stack-protector -DSMALL -x c -c ${peer}
            -include ${scripts}/peer_shim.h -o ${here}/proof/peer.code)
    tinct_add_gpu_proof(gpu_measure_small ${here}/proof)
    target_sources(gpu_measure_small PRIVATE ${here}/proof/peer.code)
    target_compile_definitions(gpu_measure_small PRIVATE SMALL)
    add_test(NAME gpu_prove COMMAND sh ${scripts}/prove.sh ${here}/proof)
    set_tests_properties(gpu_prove PROPERTIES ENVIRONMENT "${environment};TINCT=${tinct}")
endfunction()

if(TARGET tinct-cuda)
    add_hosted_backend(cuda standin/cuda.c libcuda.so.1 ${TINCT_CUDA_INCLUDE_DIR})
    add_backend_tests(cuda)
    add_proof_test()
    if(TINCT_SANITIZE)
        set(sanitize -fsanitize=${TINCT_SANITIZE})
    endif()
    add_test(NAME gpu_out_of_tree COMMAND sh ${scripts}/out_of_tree.sh ${CMAKE_COMMAND}
        ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR} -DCMAKE_C_COMPILER=${CMAKE_C_COMPILER}
        "-DCMAKE_C_FLAGS=-Werror ${sanitize}"
        -DTINCT_LLVM_CONFIG=${TINCT_LLVM_CONFIG} -DTINCT_CUDA_LIBDEVICE=${TINCT_CUDA_LIBDEVICE}
        -DTINCT_CUDA_INCLUDE_DIR=${TINCT_CUDA_INCLUDE_DIR})
    if(TINCT_CUDA_PTXAS)
        add_target_tests(cuda ${TINCT_CUDA_PTXAS} sm_75 sm_90)
    else()
        message(STATUS "Leaving out the tests that need ptxas")
    endif()
endif()

if(TARGET tinct-amdgpu)
    file(STRINGS ${TINCT_HIP_INCLUDE_DIR}/hip/hip_version.h major REGEX "define HIP_VERSION_MAJOR")
    string(REGEX MATCH "[0-9]+" major ${major})
    add_hosted_backend(amdgpu standin/hip.c libamdhip64.so.${major} ${TINCT_HIP_INCLUDE_DIR})
    add_backend_tests(amdgpu)
    tinct_ask_llvm(tools --bindir)
    add_target_tests(amdgpu ${tools}/llvm-nm gfx90a gfx942 gfx1030 gfx1100)
endif()
