/* The CUDA plugin: the shared GPU executor, on a device's primary context. */
#include <stdio.h>
#include <stdlib.h>
#include <tinct/gpu.h>

#include "api.h"
#include "target.h"

struct gpu_driver {
    cuda_api api;
    CUdevice device;
    CUcontext context;
    uint64_t tried_peers; /* a bit for each device */
};

static const char *explain(gpu_driver *d, gpu_result result)
{
    const char *text = NULL;
    return d->api.cuGetErrorString((CUresult)result, &text) || !text ? "unknown error" : text;
}

static void disconnect(gpu_driver *d)
{
    if (d->context)
        d->api.cuDevicePrimaryCtxRelease(d->device);
    free(d);
}

static tinct_status load_api(gpu_driver *d, tinct_error *error)
{
    static const tinct_gpu_symbol symbols[] = {
#define SYMBOL(name) {TINCT_GPU_SYMBOL(name), offsetof(cuda_api, name)},
        CUDA_FUNCTIONS(SYMBOL)
#undef SYMBOL
            {"cuEventElapsedTime", offsetof(cuda_api, elapsed_time)}};

    const char *problem;
    void *library = tinct_gpu_open_library(CUDA_LIBRARY, &problem);
    if (!library) {
        tinct_fail(error, TINCT_ERROR_UNAVAILABLE, "no NVIDIA driver: %s", problem);
        return TINCT_ERROR_UNAVAILABLE;
    }
    return tinct_gpu_find_symbols(library, CUDA_LIBRARY, symbols, TINCT_COUNT(symbols), &d->api,
                                  error);
}

static tinct_status count_devices(gpu_driver *d, uint32_t *devices, tinct_error *error)
{
    int count = 0;
    CUresult result = d->api.cuInit(0);
    if (!result)
        result = d->api.cuDeviceGetCount(&count);
    *devices = (uint32_t)count;
    if (result && result != CUDA_ERROR_NO_DEVICE)
        return tinct_fail(error, TINCT_ERROR_UNAVAILABLE,
                          "the NVIDIA driver does not start: %s (error %d)", explain(d, result),
                          result);
    if (!count)
        return tinct_fail(error, TINCT_ERROR_UNAVAILABLE,
                          "the NVIDIA driver is installed, but finds no device");
    return TINCT_OK;
}

static tinct_status connect_driver(gpu_driver **driver, uint32_t *devices, tinct_error *error)
{
    gpu_driver *d = calloc(1, sizeof *d);
    if (!d)
        return tinct_fail_no_memory(error);
    if (load_api(d, error) || count_devices(d, devices, error)) {
        disconnect(d);
        return error->status;
    }
    *driver = d;
    return TINCT_OK;
}

static CUmemAllocationProp device_memory(const gpu_driver *d)
{
    return (CUmemAllocationProp){
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = d->device}};
}

static uint64_t page_size(gpu_driver *d)
{
    int has_pages = 0;
    size_t page = 0;
    CUmemAllocationProp kind = device_memory(d);
    if (d->api.cuDeviceGetAttribute(
            &has_pages, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, d->device) ||
        !has_pages ||
        d->api.cuMemGetAllocationGranularity(&page, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM))
        return 0;
    return page;
}

static gpu_result open_device(gpu_driver *d, int index, gpu_facts *facts)
{
    static const CUdevice_attribute asked[] = {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                                               CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                                               CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT};
    int answers[TINCT_COUNT(asked)] = {0};
    size_t memory = 0;
    CUcontext context = NULL;
    CUresult result = d->api.cuDeviceGet(&d->device, index);
    for (size_t k = 0; k < TINCT_COUNT(asked) && !result; k++)
        result = d->api.cuDeviceGetAttribute(&answers[k], asked[k], d->device);
    if (result || (result = d->api.cuDeviceGetName(facts->name, sizeof facts->name, d->device)) ||
        (result = d->api.cuDeviceTotalMem(&memory, d->device)) ||
        (result = d->api.cuDevicePrimaryCtxRetain(&context, d->device)))
        return result;
    d->context = context;
    (void)snprintf(facts->target, sizeof facts->target, "sm_%d%d", answers[0], answers[1]);
    facts->processors = (uint32_t)answers[2];
    facts->memory = memory;
    facts->page = page_size(d);
    return CUDA_SUCCESS;
}

static bool runs(const char *device, const char *code)
{
    return capability_of(code) && capability_of(code) <= capability_of(device);
}

static gpu_result enter(gpu_driver *d)
{
    return d->api.cuCtxPushCurrent(d->context);
}

static void leave(gpu_driver *d)
{
    CUcontext popped = NULL;
    d->api.cuCtxPopCurrent(&popped);
}

/* Streams and events. A stream with the default flags keeps its order with a host that uses the
 * default stream, as PyTorch does. */

static gpu_result create_stream(gpu_driver *d, void **stream)
{
    return d->api.cuStreamCreate((CUstream *)stream, CU_STREAM_DEFAULT);
}

static void destroy_stream(gpu_driver *d, void *stream)
{
    d->api.cuStreamDestroy(stream);
}

static gpu_result wait_for(gpu_driver *d, void *stream)
{
    return d->api.cuStreamSynchronize(stream);
}

static gpu_result create_event(gpu_driver *d, void **event)
{
    return d->api.cuEventCreate((CUevent *)event, CU_EVENT_DEFAULT);
}

static void destroy_event(gpu_driver *d, void *event)
{
    d->api.cuEventDestroy(event);
}

static gpu_result record(gpu_driver *d, void *event, void *stream)
{
    return d->api.cuEventRecord(event, stream);
}

static gpu_result follow(gpu_driver *d, void *event, void *stream)
{
    return d->api.cuStreamWaitEvent(stream, event, 0);
}

static gpu_result elapsed(gpu_driver *d, void *from, void *to, float *milliseconds)
{
    return d->api.elapsed_time(milliseconds, from, to);
}

/* Memory. */

static gpu_result allocate(gpu_driver *d, uint64_t size, uint64_t *address)
{
    CUdeviceptr pointer = 0;
    CUresult result = d->api.cuMemAlloc(&pointer, size);
    *address = result ? 0 : pointer;
    return result;
}

static void deallocate(gpu_driver *d, uint64_t address)
{
    d->api.cuMemFree(address);
}

static gpu_result allocate_host(gpu_driver *d, size_t size, void **memory, uint64_t *address)
{
    CUdeviceptr pointer = 0;
    CUresult result = d->api.cuMemHostAlloc(memory, size, CU_MEMHOSTALLOC_DEVICEMAP);
    if (!result)
        result = d->api.cuMemHostGetDevicePointer(&pointer, *memory, 0);
    *address = pointer;
    return result;
}

static void deallocate_host(gpu_driver *d, void *memory)
{
    d->api.cuMemFreeHost(memory);
}

/* The driver gives the address by which kernels of the current context reach a byte, if they do. */
static bool reaches(gpu_driver *d, uint64_t address)
{
    CUdeviceptr usable = 0;
    return !d->api.cuPointerGetAttribute(&usable, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, address) &&
           usable == address;
}

static gpu_result reserve(gpu_driver *d, uint64_t size, uint64_t *address)
{
    CUdeviceptr pointer = 0;
    CUresult result = d->api.cuMemAddressReserve(&pointer, size, 0, 0, 0);
    *address = pointer;
    return result;
}

static void unreserve(gpu_driver *d, uint64_t address, uint64_t size)
{
    d->api.cuMemAddressFree(address, size);
}

static void decommit(gpu_driver *d, uint64_t address, uint64_t size, uint64_t handle)
{
    d->api.cuMemUnmap(address, size);
    d->api.cuMemRelease(handle);
}

static gpu_result commit(gpu_driver *d, uint64_t start, uint64_t committed, uint64_t size,
                         uint64_t *handle)
{
    uint64_t address = start + committed;
    CUmemAllocationProp kind = device_memory(d);
    CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle memory = 0;
    CUresult result = d->api.cuMemCreate(&memory, size, &kind, 0);
    if (result)
        return result;
    *handle = memory;
    if ((result = d->api.cuMemMap(address, size, 0, memory, 0)))
        d->api.cuMemRelease(memory);
    else if ((result = d->api.cuMemSetAccess(address, size, &access, 1)))
        decommit(d, address, size, memory);
    return result;
}

static gpu_result copy(gpu_driver *d, gpu_direction direction, uint64_t to, uint64_t from,
                       uint64_t size, void *stream)
{
    switch (direction) {
    case GPU_TO_DEVICE: return d->api.cuMemcpyHtoDAsync(to, (void *)(uintptr_t)from, size, stream);
    case GPU_TO_HOST: return d->api.cuMemcpyDtoHAsync((void *)(uintptr_t)to, from, size, stream);
    default: return d->api.cuMemcpyDtoDAsync(to, from, size, stream);
    }
}

/* Without peer access, whatever the reason, the driver copies through the host. */
static gpu_result copy_peer(gpu_driver *d, uint64_t to, gpu_driver *source, uint64_t from,
                            uint64_t size, void *stream)
{
    if (source->context == d->context)
        return copy(d, GPU_WITHIN, to, from, size, stream);
    uint64_t bit = UINT64_C(1) << source->device % 64;
    int can = 0;
    if (!(d->tried_peers & bit) && !d->api.cuDeviceCanAccessPeer(&can, d->device, source->device) &&
        can)
        d->api.cuCtxEnablePeerAccess(source->context, 0);
    d->tried_peers |= bit;
    return d->api.cuMemcpyPeerAsync(to, d->context, from, source->context, size, stream);
}

static gpu_result fill(gpu_driver *d, uint64_t to, uint32_t pattern, uint32_t width, uint64_t count,
                       void *stream)
{
    switch (width) {
    case 1: return d->api.cuMemsetD8Async(to, (unsigned char)pattern, count, stream);
    case 2: return d->api.cuMemsetD16Async(to, (unsigned short)pattern, count, stream);
    default: return d->api.cuMemsetD32Async(to, pattern, count, stream);
    }
}

/* Code. */

static gpu_result load(gpu_driver *d, const void *image, void **module)
{
    return d->api.cuModuleLoadData((CUmodule *)module, image);
}

static void unload(gpu_driver *d, void *module)
{
    d->api.cuModuleUnload(module);
}

/* The limit belongs to the context, which others share, so it is only ever raised. */
static CUresult provide_stack(gpu_driver *d, CUfunction function, uint32_t stack)
{
    int own = 0;
    size_t limit = 0;
    CUresult result = d->api.cuFuncGetAttribute(&own, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function);
    if (result || (result = d->api.cuCtxGetLimit(&limit, CU_LIMIT_STACK_SIZE)))
        return result;
    size_t needed = (size_t)own + stack;
    return limit < needed ? d->api.cuCtxSetLimit(CU_LIMIT_STACK_SIZE, needed) : CUDA_SUCCESS;
}

static gpu_result find(gpu_driver *d, void *module, const char *name, uint32_t block,
                       uint32_t stack, void **function, int *resident)
{
    CUresult result = d->api.cuModuleGetFunction((CUfunction *)function, module, name);
    if (result || (stack && (result = provide_stack(d, *function, stack))))
        return result;
    return d->api.cuOccupancyMaxActiveBlocksPerMultiprocessor(resident, *function, (int)block, 0);
}

static gpu_result launch(gpu_driver *d, void *function, gpu_grid *grid, void *stream)
{
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, grid->arguments, CU_LAUNCH_PARAM_BUFFER_SIZE,
                     &grid->size, CU_LAUNCH_PARAM_END};
    return d->api.cuLaunchKernel(function, grid->blocks, 1, 1, grid->block, 1, 1, 0, stream, NULL,
                                 extra);
}

static const char *const bundled[] = {"sm_90", "sm_70", NULL};

const gpu_vendor tinct_gpu_vendor = {.name = "cuda",
                                     .default_target = "sm_75",
                                     .bundled = {TINCT_HEADER(tinct_targets_extension), bundled},
                                     .out_of_memory = CUDA_ERROR_OUT_OF_MEMORY,
                                     TINCT_GPU_VENDOR_FUNCTIONS};

const tinct_plugin *tinct_plugin_entry(void)
{
    static const tinct_plugin plugin = {
        TINCT_GPU_SLOTS, .description = "CUDA " TINCT_VERSION ": NVIDIA GPUs, from sm_70"};
    return &plugin;
}
