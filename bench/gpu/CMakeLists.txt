# The proof for a machine with a GPU: share/tinct/gpu, in the build and in an installed tree.
if(NOT TARGET tinct-cuda AND NOT TARGET tinct-amdgpu)
    return()
endif()

# tinct_add_gpu_proof(TARGET FOLDER) puts the script there, with all that it needs but peer.code.
function(tinct_add_gpu_proof target folder)
    set(from ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
    file(GLOB workloads ${from}/../workloads/*.py)
    foreach(file ${workloads})
        configure_file(${file} ${folder}/workloads/ COPYONLY)
    endforeach()
    foreach(file prove agree.sh time_taichi.py)
        configure_file(${from}/${file} ${folder}/ COPYONLY)
    endforeach()

    add_executable(${target} ${from}/measure.c)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME tinct-gpu-measure
        RUNTIME_OUTPUT_DIRECTORY ${folder} INSTALL_RPATH $ORIGIN/../../../lib)
    target_link_libraries(${target} PRIVATE Tinct::tinct m ${CMAKE_DL_LIBS})
    if(TARGET tinct-cuda)
        target_sources(${target} PRIVATE ${from}/cuda_peer.c)
        target_include_directories(${target} SYSTEM PRIVATE ${TINCT_CUDA_INCLUDE_DIR})
    else()
        target_sources(${target} PRIVATE ${from}/no_peer.c)
    endif()
endfunction()

set(folder ${PROJECT_BINARY_DIR}/share/tinct/gpu)
file(MAKE_DIRECTORY ${folder}/workloads)
tinct_add_gpu_proof(gpu_measure ${folder})
install(TARGETS gpu_measure RUNTIME DESTINATION share/tinct/gpu)
install(DIRECTORY ${folder} DESTINATION share/tinct USE_SOURCE_PERMISSIONS
    PATTERN tinct-gpu-measure EXCLUDE)

# nvcc refuses compilers newer than it knows, which must not stop the build. So this is a target
# to ask for by name.
get_filename_component(tools "${TINCT_CUDA_PTXAS}" DIRECTORY)
find_program(TINCT_CUDA_NVCC nvcc HINTS ${tools})
if(TARGET tinct-cuda AND TINCT_CUDA_NVCC)
    add_custom_target(gpu_peer VERBATIM COMMAND ${TINCT_CUDA_NVCC} -O3 -arch=compute_75 --ptx
        ${CMAKE_CURRENT_SOURCE_DIR}/peer.cu -o ${folder}/peer.code)
endif()
