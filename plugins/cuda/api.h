/* The functions of the CUDA Driver API that the plugin calls, with the types that cuda.h gives. */
#ifndef TINCT_CUDA_API_H
#define TINCT_CUDA_API_H

#include <cuda.h>

#define CUDA_LIBRARY "libcuda.so.1"

/* clang-format off */
#define CUDA_FUNCTIONS(X)                                                                          \
    X(cuInit) X(cuGetErrorString)                                                                  \
    X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceTotalMem)                      \
    X(cuDeviceGetAttribute) X(cuDeviceCanAccessPeer)                                               \
    X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease)                                       \
    X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxGetLimit) X(cuCtxSetLimit)                       \
    X(cuCtxEnablePeerAccess)                                                                       \
    X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamWaitEvent)               \
    X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord)                                            \
    X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemHostGetDevicePointer) X(cuMemFreeHost)     \
    X(cuPointerGetAttribute)                                                                       \
    X(cuMemGetAllocationGranularity) X(cuMemAddressReserve) X(cuMemAddressFree)                    \
    X(cuMemCreate) X(cuMemRelease) X(cuMemMap) X(cuMemUnmap) X(cuMemSetAccess)                     \
    X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyDtoDAsync) X(cuMemcpyPeerAsync)            \
    X(cuMemsetD8Async) X(cuMemsetD16Async) X(cuMemsetD32Async)                                     \
    X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuFuncGetAttribute)             \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor) X(cuLaunchKernel)
/* clang-format on */

typedef struct cuda_api {
#define MEMBER(name) __typeof__(name) *(name);
    CUDA_FUNCTIONS(MEMBER)
#undef MEMBER

    /* The header of CUDA 13 names a second version, alike but absent from drivers before 12.8. */
    __typeof__(cuEventElapsedTime) *elapsed_time;
} cuda_api;

#endif
