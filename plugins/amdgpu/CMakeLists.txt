# The plugin carries ocml, and opens HIP and the linker at run time.
set(toolkits $ENV{ROCM_PATH} /opt/rocm)
string(REGEX MATCH "^[0-9]+" llvm "${TINCT_LLVM_VERSION}")
file(GLOB clang_folders /usr/lib/llvm-*/lib/clang/*)
find_path(TINCT_HIP_INCLUDE_DIR hip/hip_runtime_api.h HINTS ${toolkits} PATH_SUFFIXES include)
find_file(TINCT_HIP_OCML ocml.bc HINTS ${toolkits} /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}
    ${clang_folders} PATH_SUFFIXES amdgcn/bitcode)
tinct_llvm_has_target(AMDGPU has_amdgpu)
if(NOT has_amdgpu)
    message(STATUS "Leaving out the amdgpu backend: found no LLVM with the AMDGPU target")
    return()
elseif(NOT TINCT_HIP_INCLUDE_DIR OR NOT TINCT_HIP_OCML)
    message(STATUS "Leaving out the amdgpu backend: found no hip_runtime_api.h and ocml.bc "
        "(install libamdhip64-dev and rocm-device-libs, or set ROCM_PATH)")
    return()
endif()

tinct_add_plugin(amdgpu driver.c)
target_include_directories(tinct-amdgpu SYSTEM PRIVATE ${TINCT_HIP_INCLUDE_DIR})
target_link_libraries(tinct-amdgpu PRIVATE Tinct::gpu)

tinct_add_codegen(amdgpu amdgpu codegen.c linker.c LIBRARIES Tinct::gpu_llvm)
target_compile_definitions(tinct-amdgpu-codegen PRIVATE
    OCML="${TINCT_HIP_OCML}" OWN_LINKER="ld.lld-${llvm}")
set_property(SOURCE codegen.c PROPERTY OBJECT_DEPENDS ${TINCT_HIP_OCML})
