/* Without the CUDA toolkit there are no hand-written kernels to compare with. */
#include "measure.h"

peer *open_peer(const char *path, int device)
{
    (void)path;
    (void)device;
    return NULL;
}

void close_peer(peer *p)
{
    (void)p;
}

double run_peer(peer *p, const workload *w, tinct_module *module, int count)
{
    (void)p;
    (void)w;
    (void)module;
    (void)count;
    return 0;
}
