/* The functions of the HIP runtime that the plugin calls, with the types that its header gives. */
#ifndef TINCT_AMDGPU_API_H
#define TINCT_AMDGPU_API_H

#define __HIP_PLATFORM_AMD__ /* NOLINT(bugprone-reserved-identifier): the header asks for it */
#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>
#include <tinct/gpu.h>

/* Structs and enumerations change between major versions, so only the header's own will do. */
#define HIP_LIBRARY "libamdhip64.so." TINCT_GPU_SYMBOL(HIP_VERSION_MAJOR)

/* As hipRuntimeGetVersion counts. */
enum { HIP_6_2 = 60200000 };

/* clang-format off */
#define HIP_FUNCTIONS(X)                                                                           \
    X(hipRuntimeGetVersion) X(hipGetErrorString)                                                   \
    X(hipGetDeviceCount) X(hipGetDeviceProperties) X(hipGetDevice) X(hipSetDevice)                 \
    X(hipDeviceGetAttribute) X(hipDeviceCanAccessPeer) X(hipDeviceEnablePeerAccess)                \
    X(hipStreamCreateWithFlags) X(hipStreamDestroy) X(hipStreamSynchronize) X(hipStreamWaitEvent)  \
    X(hipEventCreateWithFlags) X(hipEventDestroy) X(hipEventRecord) X(hipEventElapsedTime)         \
    X(hipMalloc) X(hipFree) X(hipHostMalloc) X(hipHostGetDevicePointer) X(hipHostFree)             \
    X(hipPointerGetAttribute) X(hipMemGetAddressRange)                                             \
    X(hipMemGetAllocationGranularity) X(hipMemAddressReserve) X(hipMemAddressFree)                 \
    X(hipMemCreate) X(hipMemRelease) X(hipMemMap) X(hipMemUnmap) X(hipMemSetAccess)                \
    X(hipMemcpyAsync) X(hipMemcpyPeerAsync)                                                        \
    X(hipMemsetD8Async) X(hipMemsetD16Async) X(hipMemsetD32Async)                                  \
    X(hipModuleLoadData) X(hipModuleUnload) X(hipModuleGetFunction)                                \
    X(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor) X(hipModuleLaunchKernel)
/* clang-format on */

typedef struct hip_api {
#define MEMBER(name) __typeof__(name) *(name);
    HIP_FUNCTIONS(MEMBER)
#undef MEMBER
} hip_api;

#endif
