# A toolchain file, for building on another processor with Debian's cross compiler. The libraries
# come from TINCT_SYSROOT, a folder of unpacked arm64 packages, or else from the system's multiarch.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES TINCT_SYSROOT)

set(libraries ${TINCT_SYSROOT}/usr/lib/aarch64-linux-gnu)
set(ENV{PKG_CONFIG_LIBDIR} ${libraries}/pkgconfig:${TINCT_SYSROOT}/usr/share/pkgconfig)
if(TINCT_SYSROOT)
    set(CMAKE_SYSROOT ${TINCT_SYSROOT})
    set(ENV{PKG_CONFIG_SYSROOT_DIR} ${TINCT_SYSROOT})
    set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
    set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
    set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
endif()
