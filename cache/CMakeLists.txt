pkg_check_modules(XXHASH REQUIRED libxxhash) # only its header is used

add_library(tinct_cache STATIC cache.c clean.c entry.c folder.c key.c scan.c settings.c store.c)
add_library(Tinct::cache ALIAS tinct_cache)
set_target_properties(tinct_cache PROPERTIES EXPORT_NAME cache)
target_include_directories(tinct_cache
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
    PRIVATE ${XXHASH_INCLUDE_DIRS})
target_link_libraries(tinct_cache PUBLIC tinct_abi PRIVATE tinct_settings)
# The build id of whatever links the cache is part of each key.
target_link_options(tinct_cache INTERFACE LINKER:--build-id=sha1)

install(TARGETS tinct_cache EXPORT Tinct)
install(DIRECTORY include/ TYPE INCLUDE)
