# What an installation has besides code, and the packages that cpack makes of it.
install(FILES tinct.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES tinct.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME tinct)
install(FILES ../README.md ../CHANGELOG.md TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)

set(CPACK_PACKAGE_CONTACT "The Tinct project" CACHE STRING "The maintainer that a .deb names")
set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_NAME tinct)
set(CPACK_PACKAGE_FILE_NAME tinct-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION
    "Tinct compiles kernels and runs them through backend plugins, with no Python.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

# libtinct_mpi has a .deb of its own, so that the rest does not depend on MPI.
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_NAME tinct)
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_SUGGESTS "gcc | c-compiler, libc6-dev") # for the cc backend
if(TARGET tinct-amdgpu)
    string(REGEX MATCH "^[0-9]+" llvm ${TINCT_LLVM_VERSION})
    string(APPEND CPACK_DEBIAN_UNSPECIFIED_PACKAGE_SUGGESTS ", lld-${llvm}")
endif()
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "tinct (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

# So that a host's own .deb can depend on this one. CPack's own list warns of each plugin.
set(control ${CMAKE_CURRENT_BINARY_DIR})
file(WRITE ${control}/shlibs "libtinct ${PROJECT_VERSION_MAJOR} tinct (>= ${PROJECT_VERSION})\n")
file(WRITE ${control}/mpi/shlibs
    "libtinct_mpi ${PROJECT_VERSION_MAJOR} tinct-mpi (>= ${PROJECT_VERSION})\n")
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_CONTROL_EXTRA ${control}/shlibs)
set(CPACK_DEBIAN_MPI_PACKAGE_CONTROL_EXTRA ${control}/mpi/shlibs)
include(CPack)
