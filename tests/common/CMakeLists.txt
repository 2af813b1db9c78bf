foreach(name host_memory pool settings)
    tinct_add_test(common_${name} SOURCES ${name}.c LIBRARIES Tinct::runtime)
endforeach()
