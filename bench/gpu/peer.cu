/* The dense workloads in plain CUDA: a thread for each element, and no bounds checks. It keeps to
 * the subset of C, so that a test can run it on the host. */
#include "peer.h"

#ifndef KERNEL
#define KERNEL(name) extern "C" __global__ void name(fields f)
#define HELPER static __device__
#define THREAD ((int)(blockIdx.x * BLOCK + threadIdx.x))
#define SHARED_INTS(name, count) __shared__ int name[count]
#endif

#define FLOATS(k) ((float *)f.at[k])
#define INTS(k) ((int *)f.at[k])

KERNEL(touch)
{
    INTS(0)[0] = 1;
}

KERNEL(axpy)
{
    int i = THREAD;
    if (i < SAXPY)
        FLOATS(1)[i] = 0.25f * FLOATS(0)[i] + 0.5f * FLOATS(1)[i];
}

HELPER void sweep(float *to, const float *from, const float *rhs)
{
    const int n = STENCIL, at = THREAD, i = at / n, j = at % n;
    if (i >= n)
        return;
    to[at] = 0 < i && i < n - 1 && 0 < j && j < n - 1
                 ? 0.25f * (from[at - n] + from[at + n] + from[at - 1] + from[at + 1] + rhs[at])
                 : 0;
}

KERNEL(sweep_there)
{
    sweep(FLOATS(1), FLOATS(0), FLOATS(2));
}

KERNEL(sweep_back)
{
    sweep(FLOATS(0), FLOATS(1), FLOATS(2));
}

KERNEL(clear_totals)
{
    FLOATS(2)[0] = FLOATS(3)[0] = 0;
    INTS(4)[0] = 0;
}

KERNEL(summarise)
{
    float dot = 0, peak = 0;
    int above = 0;
    for (int i = THREAD; i < REDUCE; i += STRIDING_THREADS) {
        float x = FLOATS(0)[i], y = FLOATS(1)[i];
        dot += x * y;
        peak = fmaxf(peak, fabsf(x - y));
        above += x > y;
    }
    for (int distance = 16; distance; distance /= 2) {
        dot += __shfl_xor_sync(~0u, dot, distance);
        peak = fmaxf(peak, __shfl_xor_sync(~0u, peak, distance));
        above += __shfl_xor_sync(~0u, above, distance);
    }
    if (THREAD % 32 == 0) {
        atomicAdd(FLOATS(2), dot);
        atomicMax(INTS(3), __float_as_int(peak)); /* positive floats sort as their bits do */
        atomicAdd(INTS(4), above);
    }
}

KERNEL(clear_bins)
{
    INTS(1)[THREAD] = 0;
}

KERNEL(count)
{
    SHARED_INTS(bins, BINS);
    bins[THREAD % BLOCK] = 0;
    __syncthreads();
    for (int i = THREAD; i < HISTOGRAM; i += STRIDING_THREADS)
        atomicAdd(&bins[min((int)(FLOATS(0)[i] * BINS), BINS - 1)], 1);
    __syncthreads();
    atomicAdd(&INTS(1)[THREAD % BLOCK], bins[THREAD % BLOCK]);
}

HELPER void generation(unsigned char *to, const unsigned char *from)
{
    const int n = LIFE, at = THREAD, i = at / n, j = at % n;
    if (i >= n)
        return;
    int around = -from[at];
    for (int di = -1; di < 2; di++)
        for (int dj = -1; dj < 2; dj++)
            around += from[(i + di + n) % n * n + (j + dj + n) % n];
    to[at] = around == 3 || (around == 2 && from[at] == 1);
}

KERNEL(life_there)
{
    generation((unsigned char *)f.at[1], (unsigned char *)f.at[0]);
}

KERNEL(life_back)
{
    generation((unsigned char *)f.at[0], (unsigned char *)f.at[1]);
}

KERNEL(mandelbrot)
{
    const int n = MANDELBROT, at = THREAD;
    if (at >= n * n)
        return;
    float cx = at / n * 3.0f / n - 2.1f, cy = at % n * 2.4f / n - 1.2f, x = 0, y = 0;
    int count = 0;
    for (; x * x + y * y < 4 && count < 200; count++) {
        float next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
    }
    INTS(0)[at] = count;
}

KERNEL(pull)
{
    const float *pos = FLOATS(0);
    int i = THREAD;
    if (i >= NBODY)
        return;
    float sum[3] = {0, 0, 0};
    for (int j = 0; j < NBODY; j++) {
        float d[3], r2 = 1e-3f;
        for (int k = 0; k < 3; k++) {
            d[k] = pos[3 * j + k] - pos[3 * i + k];
            r2 += d[k] * d[k];
        }
        float strength = FLOATS(2)[j] / (r2 * sqrtf(r2));
        for (int k = 0; k < 3; k++)
            sum[k] += d[k] * strength;
    }
    for (int k = 0; k < 3; k++)
        FLOATS(1)[3 * i + k] += 1e-3f * sum[k];
}

KERNEL(drift)
{
    if (THREAD < 3 * NBODY)
        FLOATS(0)[THREAD] += 1e-3f * FLOATS(1)[THREAD];
}

HELPER float normal_cdf(float d)
{
    float k = 1 / (1 + 0.2316419f * fabsf(d));
    float high = 1.781477937f + k * (-1.821255978f + k * 1.330274429f);
    float tail =
        0.39894228f * expf(-0.5f * d * d) * k * (0.31938153f + k * (-0.356563782f + k * high));
    return d > 0 ? 1 - tail : tail;
}

KERNEL(price)
{
    int i = THREAD;
    if (i >= OPTIONS)
        return;
    float spot = FLOATS(0)[i], strike = FLOATS(1)[i], years = FLOATS(2)[i], sigma = FLOATS(3)[i];
    float spread = sigma * sqrtf(years);
    float d1 = (logf(spot / strike) + (0.03f + 0.5f * sigma * sigma) * years) / spread;
    FLOATS(4)[i] = spot * normal_cdf(d1) - strike * expf(-0.03f * years) * normal_cdf(d1 - spread);
}

HELPER float clamp(float x, float low, float high)
{
    return fminf(fmaxf(x, low), high);
}

HELPER void sample(float *out, const float *field, int width, float x, float y)
{
    x = clamp(x, 0, ADVECT - 1.5f);
    y = clamp(y, 0, ADVECT - 1.5f);
    const float *low = field + ((int)x * ADVECT + (int)y) * width, *high = low + width;
    float wx = x - (int)x, wy = y - (int)y;
    for (int k = 0; k < width; k++)
        out[k] = (low[k] * (1 - wx) + low[ADVECT * width + k] * wx) * (1 - wy) +
                 (high[k] * (1 - wx) + high[ADVECT * width + k] * wx) * wy;
}

KERNEL(advect)
{
    const int at = THREAD, i = at / ADVECT, j = at % ADVECT;
    if (i >= ADVECT)
        return;
    float flow[2], dye[3];
    sample(flow, FLOATS(0), 2, i - 0.5f * FLOATS(0)[2 * at], j - 0.5f * FLOATS(0)[2 * at + 1]);
    sample(dye, FLOATS(1), 3, i - flow[0], j - flow[1]);
    for (int k = 0; k < 3; k++)
        FLOATS(2)[3 * at + k] = dye[k];
}

KERNEL(keep_dye)
{
    if (THREAD < 3 * ADVECT * ADVECT)
        FLOATS(1)[THREAD] = FLOATS(2)[THREAD];
}

HELPER float length(float x, float y, float z)
{
    return sqrtf(x * x + y * y + z * z);
}

HELPER float scene(float x, float y, float z)
{
    float ball = length(x + 0.5f, y - 0.1f, z) - 0.6f;
    float qx = fabsf(x - 0.6f) - 0.4f, qy = fabsf(y) - 0.4f, qz = fabsf(z - 0.2f) - 0.4f;
    float box =
        length(fmaxf(qx, 0), fmaxf(qy, 0), fmaxf(qz, 0)) + fminf(fmaxf(qx, fmaxf(qy, qz)), 0);
    float h = clamp(0.5f + 2 * (box - ball), 0, 1);
    return fminf(box * (1 - h) + ball * h - 0.25f * h * (1 - h), y + 0.6f);
}

HELPER float light_at(float x, float y, float z)
{
    const float e = 1e-2f;
    float nx = scene(x + e, y, z) - scene(x - e, y, z),
          ny = scene(x, y + e, z) - scene(x, y - e, z);
    float nz = scene(x, y, z + e) - scene(x, y, z - e);
    return fmaxf((0.48f * nx + 0.8f * ny - 0.36f * nz) / (length(nx, ny, nz) + 1e-9f), 0.05f);
}

KERNEL(raymarch)
{
    const int n = RAYMARCH, at = THREAD;
    if (at >= n * n)
        return;
    float u = (float)(at / n) / n - 0.5f, v = (float)(at % n) / n - 0.6f, w = 1 / length(u, v, 1);
    float t = 0, light = 0;
    for (int step = 0; step < 96 && t <= 12; step++) {
        float x = t * u * w, y = 0.4f + t * v * w, z = t * w - 3, d = scene(x, y, z);
        if (d < 1e-3f) {
            light = light_at(x, y, z);
            break;
        }
        t += d;
    }
    for (int k = 0; k < 3; k++)
        FLOATS(0)[3 * at + k] = light ? light * (0.9f - 0.3f * k) : 0.5f + 0.2f * k;
}

typedef struct particle {
    float pos[2], vel[2], affine[2][2], strain[2][2];
} particle;

#define DT 1e-4f

/* Gives the lowest of the 3 by 3 nodes around a particle. */
HELPER int spline(const particle *p, float offset[2], float w[2][3])
{
    int corner[2];
    for (int k = 0; k < 2; k++) {
        corner[k] = (int)(p->pos[k] * CELLS - 0.5f);
        float x = offset[k] = p->pos[k] * CELLS - corner[k];
        w[k][0] = 0.5f * (1.5f - x) * (1.5f - x);
        w[k][1] = 0.75f - (x - 1) * (x - 1);
        w[k][2] = 0.5f * (x - 0.5f) * (x - 0.5f);
    }
    return corner[0] * CELLS + corner[1];
}

KERNEL(clear_grid)
{
    FLOATS(1)[2 * THREAD] = FLOATS(1)[2 * THREAD + 1] = FLOATS(2)[THREAD] = 0;
}

KERNEL(scatter)
{
    if (THREAD >= MPM)
        return;
    particle *kept = (particle *)f.at[0] + THREAD, p = *kept;
    float s[2][2], push[2][2], offset[2], w[2][3];
    for (int a = 0; a < 2; a++)
        for (int b = 0; b < 2; b++)
            kept->strain[a][b] = s[a][b] = p.strain[a][b] + DT * (p.affine[a][0] * p.strain[0][b] +
                                                                  p.affine[a][1] * p.strain[1][b]);
    float x = s[0][0] + s[1][1], y = s[1][0] - s[0][1], scale = 1 / sqrtf(x * x + y * y);
    float r[2][2] = {{x * scale, -y * scale}, {y * scale, x * scale}};
    float volume = s[0][0] * s[1][1] - s[0][1] * s[1][0];
    for (int a = 0; a < 2; a++) {
        for (int b = 0; b < 2; b++) {
            float stress = 800 * ((s[a][0] - r[a][0]) * s[b][0] + (s[a][1] - r[a][1]) * s[b][1]);
            stress += a == b ? 300 * volume * (volume - 1) : 0;
            push[a][b] = p.affine[a][b] - 4 * DT * CELLS * CELLS * stress;
        }
    }
    int corner = spline(&p, offset, w);
    for (int a = 0; a < 3; a++) {
        for (int b = 0; b < 3; b++) {
            int node = corner + a * CELLS + b;
            float share = w[0][a] * w[1][b], ax = (a - offset[0]) / CELLS,
                  ay = (b - offset[1]) / CELLS;
            for (int k = 0; k < 2; k++)
                atomicAdd(&FLOATS(1)[2 * node + k],
                          share * (p.vel[k] + push[k][0] * ax + push[k][1] * ay));
            atomicAdd(&FLOATS(2)[node], share);
        }
    }
}

KERNEL(solve)
{
    const int at = THREAD, i = at / CELLS, j = at % CELLS;
    float weight = FLOATS(2)[at], *v = FLOATS(1) + 2 * at;
    int is_wall = i < 4 || j < 4 || i > CELLS - 5 || j > CELLS - 5;
    for (int k = 0; k < 2 && weight > 0; k++)
        v[k] = is_wall ? 0 : v[k] / weight - k * 9.8f * DT;
}

KERNEL(gather)
{
    if (THREAD >= MPM)
        return;
    particle *p = (particle *)f.at[0] + THREAD;
    float offset[2], w[2][3], vel[2] = {0, 0}, affine[2][2] = {{0, 0}, {0, 0}};
    int corner = spline(p, offset, w);
    for (int a = 0; a < 3; a++) {
        for (int b = 0; b < 3; b++) {
            for (int k = 0; k < 2; k++) {
                float part = w[0][a] * w[1][b] * FLOATS(1)[2 * (corner + a * CELLS + b) + k];
                vel[k] += part;
                affine[k][0] += 4 * CELLS * part * (a - offset[0]);
                affine[k][1] += 4 * CELLS * part * (b - offset[1]);
            }
        }
    }
    for (int k = 0; k < 2; k++) {
        p->vel[k] = vel[k];
        p->affine[k][0] = affine[k][0];
        p->affine[k][1] = affine[k][1];
        p->pos[k] += DT * vel[k];
    }
}
