/* The AMDGPU plugin: the shared GPU executor, on the HIP runtime. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api.h"
#include "tinct/os.h"

struct gpu_driver {
    hip_api api;
    int device;
    int hosts_device;     /* the thread's current one, between enter and leave */
    uint32_t entered;     /* they nest */
    uint64_t tried_peers; /* a bit for each device */
};

static void *pointer_to(uint64_t address)
{
    return (void *)(uintptr_t)address;
}

static const char *explain(gpu_driver *d, gpu_result result)
{
    return d->api.hipGetErrorString((hipError_t)result);
}

static void disconnect(gpu_driver *d)
{
    free(d);
}

/* Loading the runtime takes longer than all else that `auto` does, so the kernel's driver is sought
 * first. */
static void *open_library(tinct_error *error)
{
    void *library = os_open_library(HIP_LIBRARY, OS_FOR_GOOD | OS_IF_LOADED);
    if (library)
        return library;
    if (!os_exists("/dev/kfd") && !os_exists("/dev/dxg")) {
        tinct_fail(error, TINCT_ERROR_UNAVAILABLE, "no AMD GPU driver: there is no /dev/kfd");
        return NULL;
    }
    const char *problem;
    if ((library = tinct_gpu_open_library(HIP_LIBRARY, &problem)))
        return library;
    tinct_fail(error, TINCT_ERROR_UNAVAILABLE,
               "no HIP runtime of version %d, which this plugin was built for: %s",
               HIP_VERSION_MAJOR, problem);
    return tinct_gpu_open_library("/opt/rocm/lib/" HIP_LIBRARY, &problem);
}

static tinct_status load_api(gpu_driver *d, tinct_error *error)
{
    static const tinct_gpu_symbol symbols[] = {
#define SYMBOL(name) {TINCT_GPU_SYMBOL(name), offsetof(hip_api, name)},
        HIP_FUNCTIONS(SYMBOL)
#undef SYMBOL
    };

    void *library = open_library(error);
    if (!library)
        return TINCT_ERROR_UNAVAILABLE;
    return tinct_gpu_find_symbols(library, HIP_LIBRARY, symbols, TINCT_COUNT(symbols), &d->api,
                                  error);
}

static tinct_status count_devices(gpu_driver *d, uint32_t *devices, tinct_error *error)
{
    int count = 0;
    hipError_t result = d->api.hipGetDeviceCount(&count);
    *devices = result ? 0 : (uint32_t)count;
    if (result && result != hipErrorNoDevice)
        return tinct_fail(error, TINCT_ERROR_UNAVAILABLE,
                          "the HIP runtime does not start: %s (error %d)", explain(d, result),
                          result);
    if (!*devices)
        return tinct_fail(error, TINCT_ERROR_UNAVAILABLE,
                          "the HIP runtime is installed, but finds no device");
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

static hipMemAllocationProp device_memory(const gpu_driver *d)
{
    return (hipMemAllocationProp){.type = hipMemAllocationTypePinned,
                                  .location = {.type = hipMemLocationTypeDevice, .id = d->device}};
}

/* Before 6.1 HIP has the calls for virtual memory but not the means, and 6.1 refuses a copy that
 * spans two mappings. */
static bool has_pages(gpu_driver *d)
{
    int version = 0;
    int is_supported = true;
    if (d->api.hipRuntimeGetVersion(&version) || version < HIP_6_2)
        return false;
#if HIP_VERSION_MAJOR >= 6
    if (d->api.hipDeviceGetAttribute(&is_supported,
                                     hipDeviceAttributeVirtualMemoryManagementSupported, d->device))
        return false;
#endif
    return is_supported;
}

static uint64_t page_size(gpu_driver *d)
{
    size_t page = 0;
    hipMemAllocationProp kind = device_memory(d);
    if (!has_pages(d) ||
        d->api.hipMemGetAllocationGranularity(&page, &kind, hipMemAllocationGranularityRecommended))
        return 0;
    return page;
}

static gpu_result open_device(gpu_driver *d, int index, gpu_facts *facts)
{
    /* Later minor versions may write a longer struct. */
    struct {
        hipDeviceProp_t known;
        char later[1024];
    } properties = {0};
    const hipDeviceProp_t *known = &properties.known;
    hipError_t result = d->api.hipGetDeviceProperties(&properties.known, index);
    if (result)
        return result;
    d->device = index;

    /* The code runs whichever way the options in "gfx90a:sramecc+:xnack-" are set. */
    (void)snprintf(facts->target, sizeof facts->target, "%.*s",
                   (int)strcspn(known->gcnArchName, ":"), known->gcnArchName);
    (void)snprintf(facts->name, sizeof facts->name, "%s",
                   *known->name ? known->name : known->gcnArchName);
    facts->processors = (uint32_t)known->multiProcessorCount;
    facts->memory = known->totalGlobalMem;
    facts->page = page_size(d);
    return hipSuccess;
}

static bool runs(const char *device, const char *code)
{
    return strcmp(device, code) == 0;
}

static gpu_result enter(gpu_driver *d)
{
    hipError_t result = d->entered ? hipSuccess : d->api.hipGetDevice(&d->hosts_device);
    if (!result && !d->entered && d->hosts_device != d->device)
        result = d->api.hipSetDevice(d->device);
    d->entered += !result;
    return result;
}

static void leave(gpu_driver *d)
{
    if (--d->entered == 0 && d->hosts_device != d->device)
        d->api.hipSetDevice(d->hosts_device);
}

/* Streams and events. */

static gpu_result create_stream(gpu_driver *d, void **stream)
{
    return d->api.hipStreamCreateWithFlags((hipStream_t *)stream, hipStreamDefault);
}

static void destroy_stream(gpu_driver *d, void *stream)
{
    d->api.hipStreamDestroy(stream);
}

static gpu_result wait_for(gpu_driver *d, void *stream)
{
    return d->api.hipStreamSynchronize(stream);
}

static gpu_result create_event(gpu_driver *d, void **event)
{
    return d->api.hipEventCreateWithFlags((hipEvent_t *)event, hipEventDefault);
}

static void destroy_event(gpu_driver *d, void *event)
{
    d->api.hipEventDestroy(event);
}

static gpu_result record(gpu_driver *d, void *event, void *stream)
{
    return d->api.hipEventRecord(event, stream);
}

static gpu_result follow(gpu_driver *d, void *event, void *stream)
{
    return d->api.hipStreamWaitEvent(stream, event, 0);
}

static gpu_result elapsed(gpu_driver *d, void *from, void *to, float *milliseconds)
{
    return d->api.hipEventElapsedTime(milliseconds, from, to);
}

/* Memory. */

static gpu_result allocate(gpu_driver *d, uint64_t size, uint64_t *address)
{
    void *pointer = NULL;
    hipError_t result = d->api.hipMalloc(&pointer, size);
    *address = result ? 0 : (uintptr_t)pointer;
    return result;
}

static void deallocate(gpu_driver *d, uint64_t address)
{
    d->api.hipFree(pointer_to(address));
}

static gpu_result allocate_host(gpu_driver *d, size_t size, void **memory, uint64_t *address)
{
    void *pointer = NULL;
    hipError_t result =
        d->api.hipHostMalloc(memory, size, hipHostMallocMapped | hipHostMallocCoherent);
    if (!result)
        result = d->api.hipHostGetDevicePointer(&pointer, *memory, 0);
    *address = (uintptr_t)pointer;
    return result;
}

static void deallocate_host(gpu_driver *d, void *memory)
{
    d->api.hipHostFree(memory);
}

/* Only the device's own memory: elsewhere its float atomics silently do nothing. */
static bool reaches(gpu_driver *d, uint64_t address)
{
    unsigned type = 0;
    int owner = -1;
    void *pointer = pointer_to(address);
    return !d->api.hipPointerGetAttribute(&type, HIP_POINTER_ATTRIBUTE_MEMORY_TYPE, pointer) &&
           type == hipMemoryTypeDevice &&
           !d->api.hipPointerGetAttribute(&owner, HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL, pointer) &&
           owner == d->device;
}

static gpu_result reserve(gpu_driver *d, uint64_t size, uint64_t *address)
{
    void *pointer = NULL;
    hipError_t result = d->api.hipMemAddressReserve(&pointer, size, 0, NULL, 0);
    *address = (uintptr_t)pointer;
    return result;
}

static void unreserve(gpu_driver *d, uint64_t address, uint64_t size)
{
    d->api.hipMemAddressFree(pointer_to(address), size);
}

static void decommit(gpu_driver *d, uint64_t address, uint64_t size, uint64_t handle)
{
    d->api.hipMemUnmap(pointer_to(address), size);
    d->api.hipMemRelease(pointer_to(handle));
}

/* Access is set from the reservation's start, because HIP 7.2 may refuse a later part alone. */
static gpu_result commit(gpu_driver *d, uint64_t start, uint64_t committed, uint64_t size,
                         uint64_t *handle)
{
    uint64_t address = start + committed;
    hipMemAllocationProp kind = device_memory(d);
    hipMemAccessDesc access = {kind.location, hipMemAccessFlagsProtReadWrite};
    hipMemGenericAllocationHandle_t memory = NULL;
    hipError_t result = d->api.hipMemCreate(&memory, size, &kind, 0);
    if (result)
        return result;
    *handle = (uintptr_t)memory;
    if ((result = d->api.hipMemMap(pointer_to(address), size, 0, memory, 0)))
        d->api.hipMemRelease(memory);
    else if ((result = d->api.hipMemSetAccess(pointer_to(start), committed + size, &access, 1)))
        decommit(d, address, size, *handle);
    return result;
}

static gpu_result copy(gpu_driver *d, gpu_direction direction, uint64_t to, uint64_t from,
                       uint64_t size, void *stream)
{
    static const hipMemcpyKind kinds[] = {[GPU_TO_DEVICE] = hipMemcpyHostToDevice,
                                          [GPU_TO_HOST] = hipMemcpyDeviceToHost,
                                          [GPU_WITHIN] = hipMemcpyDeviceToDevice};
    return d->api.hipMemcpyAsync(pointer_to(to), pointer_to(from), size, kinds[direction], stream);
}

/* Without peer access, whatever the reason, the runtime copies through the host. */
static gpu_result copy_peer(gpu_driver *d, uint64_t to, gpu_driver *source, uint64_t from,
                            uint64_t size, void *stream)
{
    if (source->device == d->device)
        return copy(d, GPU_WITHIN, to, from, size, stream);
    uint64_t bit = UINT64_C(1) << source->device % 64;
    int can = 0;
    if (!(d->tried_peers & bit) &&
        !d->api.hipDeviceCanAccessPeer(&can, d->device, source->device) && can)
        d->api.hipDeviceEnablePeerAccess(source->device, 0);
    d->tried_peers |= bit;
    return d->api.hipMemcpyPeerAsync(pointer_to(to), d->device, pointer_to(from), source->device,
                                     size, stream);
}

static hipError_t fill_one_mapping(gpu_driver *d, uint64_t to, uint32_t pattern, uint32_t width,
                                   uint64_t count, void *stream)
{
    switch (width) {
    case 1: return d->api.hipMemsetD8Async(pointer_to(to), (uint8_t)pattern, count, stream);
    case 2: return d->api.hipMemsetD16Async(pointer_to(to), (uint16_t)pattern, count, stream);
    default: return d->api.hipMemsetD32Async(pointer_to(to), (int)pattern, count, stream);
    }
}

/* HIP 6.2 refuses a fill that spans two mappings. */
static gpu_result fill(gpu_driver *d, uint64_t to, uint32_t pattern, uint32_t width, uint64_t count,
                       void *stream)
{
    while (count) {
        hipDeviceptr_t start = NULL;
        size_t size = 0;
        hipError_t result = d->api.hipMemGetAddressRange(&start, &size, pointer_to(to));
        if (result)
            return result;
        uint64_t room = ((uintptr_t)start + size - to) / width;
        uint64_t piece = room && room < count ? room : count;
        if ((result = fill_one_mapping(d, to, pattern, width, piece, stream)))
            return result;
        to += piece * width;
        count -= piece;
    }
    return hipSuccess;
}

/* Code. */

static gpu_result load(gpu_driver *d, const void *image, void **module)
{
    return d->api.hipModuleLoadData((hipModule_t *)module, image);
}

static void unload(gpu_driver *d, void *module)
{
    d->api.hipModuleUnload(module);
}

static gpu_result find(gpu_driver *d, void *module, const char *name, uint32_t block,
                       uint32_t stack, void **function, int *resident)
{
    (void)stack; /* the code object asks for its own */
    hipError_t result = d->api.hipModuleGetFunction((hipFunction_t *)function, module, name);
    return result ? result
                  : d->api.hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(resident, *function,
                                                                              (int)block, 0);
}

static gpu_result launch(gpu_driver *d, void *function, gpu_grid *grid, void *stream)
{
    void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, grid->arguments, HIP_LAUNCH_PARAM_BUFFER_SIZE,
                     &grid->size, HIP_LAUNCH_PARAM_END};
    return d->api.hipModuleLaunchKernel(function, grid->blocks, 1, 1, grid->block, 1, 1, 0, stream,
                                        NULL, extra);
}

static const char *const bundled[] = {"gfx90a", "gfx942", "gfx1030", "gfx1100", NULL};

const gpu_vendor tinct_gpu_vendor = {.name = "amdgpu",
                                     .default_target = "gfx90a",
                                     .bundled = {TINCT_HEADER(tinct_targets_extension), bundled},
                                     .out_of_memory = hipErrorOutOfMemory,
                                     TINCT_GPU_VENDOR_FUNCTIONS};

const tinct_plugin *tinct_plugin_entry(void)
{
    static const tinct_plugin plugin = {TINCT_GPU_SLOTS, .description = "AMDGPU " TINCT_VERSION
                                                                        ": AMD GPUs, from gfx900"};
    return &plugin;
}
