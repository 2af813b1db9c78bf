# This folder also builds as a project of its own, against an installed Tinct.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    cmake_minimum_required(VERSION 3.22)
    project(TinctCuda LANGUAGES C)
    find_package(Tinct REQUIRED)
    add_compile_definitions(TINCT_VERSION="${Tinct_VERSION}")
endif()

# The toolkit is needed only here: the plugin carries libdevice, and opens the driver at run time.
set(toolkits ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} /usr/local/cuda /usr/lib/nvidia-cuda-toolkit)
find_path(TINCT_CUDA_INCLUDE_DIR cuda.h HINTS ${toolkits} PATH_SUFFIXES include)
find_file(TINCT_CUDA_LIBDEVICE libdevice.10.bc HINTS ${toolkits}
    PATH_SUFFIXES nvvm/libdevice libdevice)
find_program(TINCT_CUDA_PTXAS ptxas HINTS ${toolkits} PATH_SUFFIXES bin)
tinct_llvm_has_target(NVPTX has_nvptx)
if(NOT has_nvptx)
    message(STATUS "Leaving out the cuda backend: found no LLVM with the NVPTX target")
    return()
elseif(NOT TINCT_CUDA_INCLUDE_DIR OR NOT TINCT_CUDA_LIBDEVICE)
    message(STATUS "Leaving out the cuda backend: found no CUDA toolkit with cuda.h and "
        "libdevice.10.bc (set CUDA_HOME)")
    return()
endif()

tinct_add_plugin(cuda driver.c)
target_include_directories(tinct-cuda SYSTEM PRIVATE ${TINCT_CUDA_INCLUDE_DIR})
target_link_libraries(tinct-cuda PRIVATE Tinct::gpu)

tinct_add_codegen(cuda nvptx codegen.c LIBRARIES Tinct::gpu_llvm)
target_compile_definitions(tinct-cuda-codegen PRIVATE LIBDEVICE="${TINCT_CUDA_LIBDEVICE}")
set_property(SOURCE codegen.c PROPERTY OBJECT_DEPENDS ${TINCT_CUDA_LIBDEVICE})
