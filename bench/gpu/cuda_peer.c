/* Runs the hand-written kernels through the bare CUDA Driver API. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "../../plugins/cuda/api.h"
#include "measure.h"

struct peer {
    cuda_api api;
    CUdevice device;
    CUcontext context;
    CUstream stream;
    CUmodule module;
    char *image;

    const workload *workload;
    CUfunction functions[MOST_LAUNCHES];
    fields fields;
};

#define QUOTE(name) #name
#define CU(name, ...) check(p->api.name(__VA_ARGS__), #name)

static void check(CUresult result, const char *call)
{
    if (result) {
        fprintf(stderr, "%s failed with error %d\n", call, result);
        exit(1);
    }
}

static void *allocate(size_t size)
{
    void *memory = calloc(size, 1);
    check(memory ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY, "calloc");
    return memory;
}

peer *open_peer(const char *path, int device)
{
    enum { MOST_BYTES = 4 << 20 };
    void *library = dlopen(CUDA_LIBRARY, RTLD_NOW);
    FILE *file = library ? fopen(path, "rbe") : NULL;
    if (!file)
        return NULL;
    peer *p = allocate(sizeof *p);
    p->image = allocate(MOST_BYTES + 1);
    check(fread(p->image, 1, MOST_BYTES, file) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE, "fread");
    fclose(file);
#define FIND(name) p->api.name = dlsym(library, QUOTE(name));
    CUDA_FUNCTIONS(FIND)
#undef FIND
    CU(cuDeviceGet, &p->device, device);
    CU(cuDevicePrimaryCtxRetain, &p->context, p->device);
    CU(cuCtxPushCurrent, p->context);
    CU(cuStreamCreate, &p->stream, CU_STREAM_DEFAULT);
    CU(cuModuleLoadData, &p->module, p->image);
    CU(cuCtxPopCurrent, &(CUcontext){NULL});
    return p;
}

void close_peer(peer *p)
{
    CU(cuCtxPushCurrent, p->context);
    CU(cuModuleUnload, p->module);
    CU(cuStreamDestroy, p->stream);
    CU(cuCtxPopCurrent, &(CUcontext){NULL});
    CU(cuDevicePrimaryCtxRelease, p->device);
    free(p->image);
    free(p);
}

static void step(void *data)
{
    peer *p = data;
    size_t size = sizeof p->fields;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &p->fields, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    for (int k = 0; k < MOST_LAUNCHES && p->workload->peer[k].kernel; k++)
        CU(cuLaunchKernel, p->functions[k], (p->workload->peer[k].threads + BLOCK - 1) / BLOCK, 1,
           1, BLOCK, 1, 1, 0, p->stream, NULL, extra);
}

static void wait(void *data)
{
    peer *p = data;
    CU(cuStreamSynchronize, p->stream);
}

/* Through the host, since a field's layout is Tinct's to choose. */
static void exchange(peer *p, tinct_module *module, bool to_peer)
{
    for (int k = 0; k < MOST_FIELDS && p->workload->fields[k]; k++) {
        tinct_array *field = NULL;
        must(tinct_module_field(module, p->workload->fields[k], &field));
        size_t size = tinct_array_describe(field)->size;
        void *cells = allocate(size);
        CUdeviceptr address = (uintptr_t)p->fields.at[k];
        if (to_peer) {
            must(tinct_array_read(field, cells, size));
            CU(cuMemAlloc, &address, size);
            CU(cuMemcpyHtoDAsync, address, cells, size, p->stream);
        } else {
            CU(cuMemcpyDtoHAsync, cells, address, size, p->stream);
        }
        wait(p);
        if (!to_peer)
            must(tinct_array_write(field, cells, size));
        p->fields.at[k] = (void *)(uintptr_t)address;
        free(cells);
    }
}

double run_peer(peer *p, const workload *w, tinct_module *module, int count)
{
    p->workload = w;
    CU(cuCtxPushCurrent, p->context);
    for (int k = 0; k < MOST_LAUNCHES && w->peer[k].kernel; k++)
        CU(cuModuleGetFunction, &p->functions[k], p->module, w->peer[k].kernel);
    exchange(p, module, true);
    step(p);
    exchange(p, module, false);
    double seconds = time_of(step, wait, p, count);
    for (int k = 0; k < MOST_FIELDS && w->fields[k]; k++)
        CU(cuMemFree, (uintptr_t)p->fields.at[k]);
    CU(cuCtxPopCurrent, &(CUcontext){NULL});
    return seconds;
}
