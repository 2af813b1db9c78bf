add_subdirectory(syntax)
add_subdirectory(passes)
add_subdirectory(autodiff)

file(GLOB prelude CONFIGURE_DEPENDS prelude/*.py)
add_custom_command(OUTPUT prelude.c DEPENDS embed_prelude.cmake ${prelude}
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/prelude -DOUTPUT=prelude.c
        -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_prelude.cmake)

add_library(tinct_compiler STATIC
    eval/access.c eval/assign.c eval/attribute.c eval/branch.c eval/builtin.c eval/call.c
    eval/compiler.c eval/containers.c eval/declared.c eval/definition.c eval/derivatives.c
    eval/describe.c eval/draft.c eval/element.c eval/error.c eval/expression.c eval/external.c
    eval/fields.c eval/finish.c eval/format.c eval/host.c eval/kernel.c eval/lang.c eval/loop.c
    eval/math.c eval/mesh.c eval/module.c eval/namespace.c eval/nodes.c eval/number.c
    eval/operator.c eval/outline.c eval/place.c eval/postponed.c eval/python.c eval/random.c
    eval/real.c eval/scalar.c eval/sequence.c eval/shadows.c eval/simt.c eval/spelling.c
    eval/statement.c eval/tensor.c eval/texture.c eval/types.c eval/value.c
    layout/data.c layout/layout.c layout/pools.c layout/survey.c
    mesh/patches.c mesh/topology.c
    sparse/accessors.c sparse/activate.c sparse/cells.c sparse/lists.c sparse/lookup.c
    sparse/loops.c sparse/neighbours.c sparse/operations.c sparse/packed.c sparse/planes.c
    sparse/quant.c sparse/strips.c sparse/words.c
    ${CMAKE_CURRENT_BINARY_DIR}/prelude.c)
target_include_directories(tinct_compiler PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(tinct_compiler PUBLIC tinct_abi PRIVATE tinct_syntax tinct_passes tinct_autodiff)
