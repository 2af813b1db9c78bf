# The package files. They name no absolute path, so an installed tree can be moved.
include(CMakePackageConfigHelpers)

configure_file(${CMAKE_CURRENT_LIST_DIR}/tinct.pc.in tinct.pc @ONLY)
write_basic_package_version_file(TinctConfigVersion.cmake COMPATIBILITY SameMinorVersion)

install(FILES ${PROJECT_BINARY_DIR}/tinct.pc DESTINATION lib/pkgconfig)
install(FILES ${PROJECT_BINARY_DIR}/TinctConfigVersion.cmake DESTINATION lib/cmake/Tinct)
install(EXPORT Tinct NAMESPACE Tinct:: FILE TinctTargets.cmake DESTINATION lib/cmake/Tinct)
install(DIRECTORY ${CMAKE_CURRENT_LIST_DIR}/ DESTINATION lib/cmake/Tinct
    FILES_MATCHING PATTERN "Tinct*.cmake" PATTERN "*.map")
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/NOTICE TYPE DOC)
