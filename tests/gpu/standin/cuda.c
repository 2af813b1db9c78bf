/* A stand-in for libcuda.so.1: device 0 is an sm_75, and device 1 newer than LLVM 19 knows. */
#include <cuda.h>
#include <stdio.h>

#include "standin.h"

enum { WARP = 32, MOST_NESTING = 8 };

static struct CUctx_st {
    int retained;
    bool has_peer;
} contexts[MOST_DEVICES];

static bool started;
static _Thread_local CUcontext current[MOST_NESTING];
static _Thread_local int nesting;

static CUresult finish(outcome result)
{
    static const CUresult codes[] = {CUDA_SUCCESS,
                                     CUDA_ERROR_INVALID_VALUE,
                                     CUDA_ERROR_OUT_OF_MEMORY,
                                     CUDA_ERROR_NO_DEVICE,
                                     CUDA_ERROR_NOT_FOUND,
                                     CUDA_ERROR_NOT_READY,
                                     CUDA_ERROR_ECC_UNCORRECTABLE};
    end_call();
    return codes[result];
}

#define CALL(work) finish(begin_call() ? LOST : (work))

static int number_of(CUcontext context)
{
    REQUIRE(context >= contexts && context < contexts + MOST_DEVICES && context->retained,
            "the context is not retained");
    return (int)(context - contexts);
}

static int device(void)
{
    REQUIRE(nesting, "no context is current");
    return number_of(current[nesting - 1]);
}

static outcome check_device(CUdevice which)
{
    REQUIRE(started, "cuInit has not succeeded");
    REQUIRE(which >= 0 && which < standin_controls.devices, "there is no device %d", which);
    return DONE;
}

static thing *own(void *handle, kind which)
{
    return checked(handle, which, device());
}

CUresult cuInit(unsigned flags)
{
    REQUIRE(!flags, "the flags must be 0");
    return CALL((started = standin_controls.devices) ? DONE : NO_DEVICE);
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    *pStr = error == CUDA_ERROR_OUT_OF_MEMORY       ? "out of memory"
            : error == CUDA_ERROR_ECC_UNCORRECTABLE ? "uncorrectable ECC error encountered"
                                                    : NULL;
    return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int *count)
{
    return CALL((*count = standin_controls.devices, check_device(0)));
}

CUresult cuDeviceGet(CUdevice *found, int ordinal)
{
    return CALL(check_device(*found = ordinal));
}

CUresult cuDeviceGetName(char *name, int size, CUdevice which)
{
    return CALL((snprintf(name, (size_t)size, "Stand-in %d", which), check_device(which)));
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice which)
{
    return CALL((*bytes = DEVICE_MEMORY, check_device(which)));
}

static int attribute_of(CUdevice_attribute attribute, CUdevice which)
{
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return which ? 14 : 7;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return which ? 0 : 5;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return PROCESSORS;
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED: return standin_controls.has_pages;
    default: violation(__func__, "an unknown attribute, %d", attribute);
    }
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice which)
{
    return CALL((*value = attribute_of(attribute, which), check_device(which)));
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice which, CUdevice peer)
{
    return CALL((*can = which != peer, check_device(which), check_device(peer)));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice which)
{
    return CALL((check_device(which), (*context = &contexts[which])->retained++, DONE));
}

CUresult cuDevicePrimaryCtxRelease(CUdevice which)
{
    begin_call();
    REQUIRE(!nesting, "a context was pushed and never popped");
    contexts[number_of(&contexts[which])].retained--;
    return finish(DONE);
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    REQUIRE(nesting < MOST_NESTING, "contexts are pushed and never popped");
    return CALL((number_of(context), current[nesting++] = context, DONE));
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    REQUIRE(nesting, "no context is current");
    *context = current[--nesting];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit)
{
    REQUIRE(limit == CU_LIMIT_STACK_SIZE, "an unknown limit");
    return CALL((device(), *value = standin_controls.stack_limit, DONE));
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
    REQUIRE(limit == CU_LIMIT_STACK_SIZE && value <= 512 << 10, "a wrong limit");
    return CALL((device(), standin_controls.stack_limit = value, DONE));
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags)
{
    REQUIRE(!flags && number_of(peer) != device(), "not a peer");
    if (contexts[device()].has_peer)
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    return CALL((contexts[device()].has_peer = true, DONE));
}

/* Streams and events. */

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    REQUIRE(flags <= CU_STREAM_NON_BLOCKING, "unknown flags");
    return CALL((*stream = (CUstream)add_thing(STREAM, device(), 0, 0), DONE));
}

CUresult cuStreamDestroy(CUstream stream)
{
    return CALL(destroy(stream, STREAM, device()));
}

CUresult cuStreamSynchronize(CUstream stream)
{
    return CALL(wait_for_stream(own(stream, STREAM)));
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    REQUIRE(!flags, "unknown flags");
    return CALL(follow_event(checked(event, EVENT, -1), own(stream, STREAM)));
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    REQUIRE(!(flags & CU_EVENT_DISABLE_TIMING), "the event could not be timed");
    return CALL((*event = (CUevent)add_thing(EVENT, device(), 0, 0), DONE));
}

CUresult cuEventDestroy(CUevent event)
{
    return CALL(destroy(event, EVENT, device()));
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    return CALL(record_event(own(event, EVENT), own(stream, STREAM)));
}

/* As a driver from before 12.8 has it. */
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *milliseconds, CUevent from, CUevent to);

CUresult cuEventElapsedTime(float *milliseconds, CUevent from, CUevent to)
{
    return CALL(time_between(own(from, EVENT), own(to, EVENT), milliseconds));
}

/* Memory. */

static outcome allocate_at(kind which, size_t size, CUdeviceptr *pointer)
{
    uint64_t address = 0xBAD;
    outcome result = allocate(which, device(), size, &address);
    *pointer = address;
    return result;
}

CUresult cuMemAlloc(CUdeviceptr *pointer, size_t size)
{
    return CALL(allocate_at(MEMORY, size, pointer));
}

CUresult cuMemFree(CUdeviceptr pointer)
{
    return CALL(deallocate(MEMORY, device(), pointer));
}

CUresult cuMemHostAlloc(void **memory, size_t size, unsigned flags)
{
    REQUIRE(flags & CU_MEMHOSTALLOC_DEVICEMAP, "the device could not reach it");
    uint64_t address = 0;
    CUresult result = CALL(allocate(PINNED, device(), size, &address));
    *memory = (void *)address;
    return result;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *pointer, void *memory, unsigned flags)
{
    REQUIRE(!flags, "the flags must be 0");
    return CALL(
        (own(holder_of(PINNED, (uintptr_t)memory, 1), PINNED), *pointer = (uintptr_t)memory, DONE));
}

CUresult cuMemFreeHost(void *memory)
{
    return CALL(deallocate(PINNED, device(), (uintptr_t)memory));
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr pointer)
{
    REQUIRE(attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER, "an unknown attribute");
    return CALL(owner_of(pointer, 1) == device() ? (*(CUdeviceptr *)data = pointer, DONE)
                                                 : INVALID);
}

static int device_in(const CUmemAllocationProp *properties)
{
    REQUIRE(properties->type == CU_MEM_ALLOCATION_TYPE_PINNED &&
                properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE,
            "not device memory");
    check_device(properties->location.id);
    return properties->location.id;
}

CUresult cuMemGetAllocationGranularity(size_t *size, const CUmemAllocationProp *properties,
                                       CUmemAllocationGranularity_flags option)
{
    REQUIRE(option <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED, "an unknown option");
    return CALL((device_in(properties), *size = PAGE, DONE));
}

CUresult cuMemAddressReserve(CUdeviceptr *pointer, size_t size, size_t alignment,
                             CUdeviceptr wanted, unsigned long long flags)
{
    REQUIRE(!(alignment & (alignment - 1)) && !wanted && !flags, "a wrong request");
    return CALL(allocate_at(ADDRESSES, size, pointer));
}

CUresult cuMemAddressFree(CUdeviceptr pointer, size_t size)
{
    return CALL(own(holder_of(ADDRESSES, pointer, size), ADDRESSES)->size == size
                    ? deallocate(ADDRESSES, device(), pointer)
                    : INVALID);
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *properties, unsigned long long flags)
{
    REQUIRE(!flags, "the flags must be 0");
    thing *pages = NULL;
    CUresult result = CALL(create_pages(device_in(properties), size, &pages));
    *handle = (uintptr_t)pages;
    return result;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    return CALL(destroy((void *)handle, PAGES, device()));
}

CUresult cuMemMap(CUdeviceptr pointer, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    REQUIRE(!offset && !flags, "the offset and the flags must be 0");
    return CALL(map_pages(pointer, size, own((void *)handle, PAGES)));
}

CUresult cuMemUnmap(CUdeviceptr pointer, size_t size)
{
    return CALL(unmap_pages(pointer, size));
}

CUresult cuMemSetAccess(CUdeviceptr pointer, size_t size, const CUmemAccessDesc *access,
                        size_t count)
{
    REQUIRE(count == 1 && access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE &&
                access->location.type == CU_MEM_LOCATION_TYPE_DEVICE,
            "a wrong description");
    return CALL(allow_access(access->location.id, pointer, size));
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    return CALL(queue_copy(own(stream, STREAM), to, device(), (uintptr_t)from, -1, size));
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    return CALL(queue_copy(own(stream, STREAM), (uintptr_t)to, -1, from, device(), size));
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    return CALL(queue_copy(own(stream, STREAM), to, device(), from, device(), size));
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t size, CUstream stream)
{
    return CALL((standin_controls.peer_copies += to_context->has_peer,
                 queue_copy(own(stream, STREAM), to, number_of(to_context), from,
                            number_of(from_context), size)));
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream)
{
    return CALL(queue_fill(own(stream, STREAM), to, value, sizeof value, count));
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream)
{
    return CALL(queue_fill(own(stream, STREAM), to, value, sizeof value, count));
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream)
{
    return CALL(queue_fill(own(stream, STREAM), to, value, sizeof value, count));
}

/* Code. */

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    return CALL(load_module(device(), image, WARP, (thing **)module));
}

CUresult cuModuleUnload(CUmodule module)
{
    return CALL(destroy(module, MODULE, device()));
}

CUresult cuModuleGetFunction(CUfunction *found, CUmodule module, const char *name)
{
    return CALL(find_function(own(module, MODULE), name, (function **)found));
}

static function *own_function(CUfunction handle)
{
    own(((function *)handle)->module, MODULE);
    return (function *)handle;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction f)
{
    REQUIRE(attribute == CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, "an unknown attribute");
    return CALL((*value = (int)own_function(f)->argument_size, DONE));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction f, int block,
                                                     size_t shared)
{
    REQUIRE(block > 0 && !shared, "a wrong block");
    return CALL((own_function(f), *blocks = PROCESSOR_THREADS / block, DONE));
}

CUresult cuLaunchKernel(CUfunction f, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void **params, void **extra)
{
    REQUIRE(!shared && !params && extra, "the arguments must come in one way only");
    launch_keys keys = {CU_LAUNCH_PARAM_BUFFER_POINTER, CU_LAUNCH_PARAM_BUFFER_SIZE,
                        CU_LAUNCH_PARAM_END};
    return CALL(queue_launch(own(stream, STREAM), own_function(f),
                             (unsigned[]){grid_x, grid_y, grid_z},
                             (unsigned[]){block_x, block_y, block_z}, extra, keys));
}
