/* A stand-in for libamdhip64: device 0 has waves of 64, and device 1 of 32. */
#include <stdio.h>

#include "../../../plugins/amdgpu/api.h"
#include "standin.h"

static _Thread_local int device;
static bool has_peer[MOST_DEVICES];

static hipError_t finish(outcome result)
{
    static const hipError_t codes[] = {
        hipSuccess,       hipErrorInvalidValue, hipErrorOutOfMemory,      hipErrorNoDevice,
        hipErrorNotFound, hipErrorNotReady,     hipErrorECCNotCorrectable};
    end_call();
    return codes[result];
}

#define CALL(work) finish(begin_call() ? LOST : (work))

static outcome check_device(int which)
{
    REQUIRE(which >= 0 && which < standin_controls.devices, "there is no device %d", which);
    return DONE;
}

static thing *own(void *handle, kind which)
{
    return checked(handle, which, device);
}

hipError_t hipRuntimeGetVersion(int *version)
{
    return CALL((*version = standin_controls.has_pages ? HIP_6_2 : HIP_6_2 - 1, DONE));
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int which)
{
    (void)attribute; /* only virtual memory management is asked about, which old headers lack */
    return CALL((*value = true, check_device(which)));
}

const char *hipGetErrorString(hipError_t error)
{
    return error == hipErrorOutOfMemory         ? "hipErrorOutOfMemory"
           : error == hipErrorECCNotCorrectable ? "hipErrorECCNotCorrectable"
                                                : "hipErrorUnknown";
}

hipError_t hipGetDeviceCount(int *count)
{
    return CALL((*count = standin_controls.devices) ? DONE : NO_DEVICE);
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int which)
{
    *properties =
        (hipDeviceProp_t){.totalGlobalMem = DEVICE_MEMORY, .multiProcessorCount = PROCESSORS};
    snprintf(properties->name, sizeof properties->name, "Stand-in %d", which);
    snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "%s",
             which ? "gfx1100" : "gfx90a:sramecc+:xnack-");
    return CALL(check_device(which));
}

hipError_t hipGetDevice(int *which)
{
    return CALL((*which = device, DONE));
}

hipError_t hipSetDevice(int which)
{
    begin_call();
    return finish(check_device(device = which));
}

hipError_t hipDeviceCanAccessPeer(int *can, int which, int peer)
{
    return CALL((*can = which != peer, check_device(which), check_device(peer)));
}

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags)
{
    REQUIRE(!flags && peer != device, "not a peer");
    if (has_peer[device])
        return hipErrorPeerAccessAlreadyEnabled;
    return CALL((has_peer[device] = true, check_device(peer)));
}

/* Streams and events. */

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags)
{
    REQUIRE(flags <= hipStreamNonBlocking, "unknown flags");
    return CALL((*stream = (hipStream_t)add_thing(STREAM, device, 0, 0), DONE));
}

hipError_t hipStreamDestroy(hipStream_t stream)
{
    return CALL(destroy(stream, STREAM, device));
}

hipError_t hipStreamSynchronize(hipStream_t stream)
{
    return CALL(wait_for_stream(own(stream, STREAM)));
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags)
{
    REQUIRE(!flags, "the flags must be 0");
    return CALL(follow_event(checked(event, EVENT, -1), own(stream, STREAM)));
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags)
{
    REQUIRE(!(flags & hipEventDisableTiming), "the event could not be timed");
    return CALL((*event = (hipEvent_t)add_thing(EVENT, device, 0, 0), DONE));
}

hipError_t hipEventDestroy(hipEvent_t event)
{
    return CALL(destroy(event, EVENT, device));
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream)
{
    return CALL(record_event(own(event, EVENT), own(stream, STREAM)));
}

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t from, hipEvent_t to)
{
    return CALL(time_between(own(from, EVENT), own(to, EVENT), milliseconds));
}

/* Memory. */

static outcome allocate_at(kind which, size_t size, void **pointer)
{
    uint64_t address = 0;
    outcome result = allocate(which, device, size, &address);
    *pointer = (void *)address;
    return result;
}

hipError_t hipMalloc(void **pointer, size_t size)
{
    return CALL(allocate_at(MEMORY, size, pointer));
}

hipError_t hipFree(void *pointer)
{
    return CALL(deallocate(MEMORY, device, (uintptr_t)pointer));
}

hipError_t hipHostMalloc(void **memory, size_t size, unsigned flags)
{
    REQUIRE(flags & hipHostMallocMapped && flags & hipHostMallocCoherent,
            "a running kernel would not see the host's writes");
    return CALL(allocate_at(PINNED, size, memory));
}

hipError_t hipHostGetDevicePointer(void **pointer, void *memory, unsigned flags)
{
    REQUIRE(!flags, "the flags must be 0");
    return CALL((own(holder_of(PINNED, (uintptr_t)memory, 1), PINNED), *pointer = memory, DONE));
}

hipError_t hipHostFree(void *memory)
{
    return CALL(deallocate(PINNED, device, (uintptr_t)memory));
}

static outcome describe_pointer(int *answer, hipPointer_attribute attribute, uint64_t address)
{
    int owner = owner_of(address, 1);
    REQUIRE(attribute == HIP_POINTER_ATTRIBUTE_MEMORY_TYPE ||
                attribute == HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
            "an unknown attribute");
    *answer = attribute == HIP_POINTER_ATTRIBUTE_MEMORY_TYPE ? hipMemoryTypeDevice : owner;
    return owner < 0 ? INVALID : DONE;
}

hipError_t hipPointerGetAttribute(void *data, hipPointer_attribute attribute,
                                  hipDeviceptr_t pointer)
{
    return CALL(describe_pointer(data, attribute, (uintptr_t)pointer));
}

static outcome find_range(uint64_t address, void **start, size_t *size)
{
    const thing *t = holder_of(MAPPING, address, 1);
    if (!t && !(t = holder_of(MEMORY, address, 1)))
        return NOT_FOUND;
    *start = (void *)t->address;
    *size = t->size;
    return DONE;
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t *start, size_t *size, hipDeviceptr_t pointer)
{
    return CALL(find_range((uintptr_t)pointer, start, size));
}

static int device_in(const hipMemAllocationProp *properties)
{
    REQUIRE(properties->type == hipMemAllocationTypePinned &&
                properties->location.type == hipMemLocationTypeDevice,
            "not device memory");
    check_device(properties->location.id);
    return properties->location.id;
}

hipError_t hipMemGetAllocationGranularity(size_t *size, const hipMemAllocationProp *properties,
                                          hipMemAllocationGranularity_flags option)
{
    REQUIRE(option <= hipMemAllocationGranularityRecommended, "an unknown option");
    return CALL((device_in(properties), *size = PAGE, DONE));
}

hipError_t hipMemAddressReserve(void **pointer, size_t size, size_t alignment, void *wanted,
                                unsigned long long flags)
{
    REQUIRE(!(alignment & (alignment - 1)) && !wanted && !flags, "a wrong request");
    return CALL(allocate_at(ADDRESSES, size, pointer));
}

hipError_t hipMemAddressFree(void *pointer, size_t size)
{
    return CALL(own(holder_of(ADDRESSES, (uintptr_t)pointer, size), ADDRESSES)->size == size
                    ? deallocate(ADDRESSES, device, (uintptr_t)pointer)
                    : INVALID);
}

hipError_t hipMemCreate(hipMemGenericAllocationHandle_t *handle, size_t size,
                        const hipMemAllocationProp *properties, unsigned long long flags)
{
    REQUIRE(!flags, "the flags must be 0");
    return CALL(create_pages(device_in(properties), size, (thing **)handle));
}

hipError_t hipMemRelease(hipMemGenericAllocationHandle_t handle)
{
    return CALL(destroy(handle, PAGES, device));
}

hipError_t hipMemMap(void *pointer, size_t size, size_t offset,
                     hipMemGenericAllocationHandle_t handle, unsigned long long flags)
{
    REQUIRE(!offset && !flags, "the offset and the flags must be 0");
    return CALL(map_pages((uintptr_t)pointer, size, own(handle, PAGES)));
}

hipError_t hipMemUnmap(void *pointer, size_t size)
{
    return CALL(unmap_pages((uintptr_t)pointer, size));
}

/* HIP 7.2 measures the range against the mappings from the reservation's start. */
static outcome allow_from_start(int which, uint64_t address, uint64_t size)
{
    bool is_start = own(holder_of(ADDRESSES, address, size), ADDRESSES)->address == address;
    return is_start ? allow_access(which, address, size) : INVALID;
}

hipError_t hipMemSetAccess(void *pointer, size_t size, const hipMemAccessDesc *access, size_t count)
{
    REQUIRE(count == 1 && access->flags == hipMemAccessFlagsProtReadWrite &&
                access->location.type == hipMemLocationTypeDevice,
            "a wrong description");
    return CALL(allow_from_start(access->location.id, (uintptr_t)pointer, size));
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t size, hipMemcpyKind direction,
                          hipStream_t stream)
{
    REQUIRE(direction >= hipMemcpyHostToDevice && direction <= hipMemcpyDeviceToDevice,
            "an unknown direction");
    return CALL(queue_copy(own(stream, STREAM), (uintptr_t)to,
                           direction == hipMemcpyDeviceToHost ? -1 : device, (uintptr_t)from,
                           direction == hipMemcpyHostToDevice ? -1 : device, size));
}

hipError_t hipMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device,
                              size_t size, hipStream_t stream)
{
    return CALL((standin_controls.peer_copies += has_peer[device],
                 queue_copy(own(stream, STREAM), (uintptr_t)to, to_device, (uintptr_t)from,
                            from_device, size)));
}

/* HIP 6.2 fills no more than one mapping at a time. */
static outcome fill(hipStream_t stream, void *to, uint32_t pattern, uint32_t width, size_t count)
{
    uint64_t address = (uintptr_t)to;
    if (holder_of(MAPPING, address, 1) != holder_of(MAPPING, address, width * count))
        return INVALID;
    return queue_fill(own(stream, STREAM), address, pattern, width, count);
}

hipError_t hipMemsetD8Async(hipDeviceptr_t to, unsigned char value, size_t count,
                            hipStream_t stream)
{
    return CALL(fill(stream, to, value, sizeof value, count));
}

hipError_t hipMemsetD16Async(hipDeviceptr_t to, unsigned short value, size_t count,
                             hipStream_t stream)
{
    return CALL(fill(stream, to, value, sizeof value, count));
}

hipError_t hipMemsetD32Async(hipDeviceptr_t to, int value, size_t count, hipStream_t stream)
{
    return CALL(fill(stream, to, (uint32_t)value, sizeof value, count));
}

/* Code. */

hipError_t hipModuleLoadData(hipModule_t *module, const void *image)
{
    return CALL(load_module(device, image, device ? 32 : 64, (thing **)module));
}

hipError_t hipModuleUnload(hipModule_t module)
{
    return CALL(destroy(module, MODULE, device));
}

hipError_t hipModuleGetFunction(hipFunction_t *found, hipModule_t module, const char *name)
{
    return CALL(find_function(own(module, MODULE), name, (function **)found));
}

static function *own_function(hipFunction_t handle)
{
    own(((function *)handle)->module, MODULE);
    return (function *)handle;
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, hipFunction_t f,
                                                              int block, size_t shared)
{
    REQUIRE(block > 0 && !shared, "a wrong block");
    return CALL((own_function(f), *blocks = PROCESSOR_THREADS / block, DONE));
}

hipError_t hipModuleLaunchKernel(hipFunction_t f, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z,
                                 unsigned shared, hipStream_t stream, void **params, void **extra)
{
    REQUIRE(!shared && !params && extra, "the arguments must come in `extra`");
    launch_keys keys = {HIP_LAUNCH_PARAM_BUFFER_POINTER, HIP_LAUNCH_PARAM_BUFFER_SIZE,
                        HIP_LAUNCH_PARAM_END};
    return CALL(queue_launch(own(stream, STREAM), own_function(f),
                             (unsigned[]){grid_x, grid_y, grid_z},
                             (unsigned[]){block_x, block_y, block_z}, extra, keys));
}
