/*
 * halo halo.py halo.json: one stencil across several devices. Each device that the config lists
 * under "devices" takes a strip of the plate and a thread, and gets its neighbours' edges before
 * each step. The answer is compared with that of the first device alone.
 */
#include <cJSON.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <tinct/tinct.h>

enum { HEIGHT = 120, WIDTH = 200, STEPS = 50 }; /* the plate is that of halo.py */

typedef float plate[HEIGHT][WIDTH];

typedef struct strip {
    tinct_runtime *runtime;
    tinct_module *module;
    int first, rows;
    struct strip *above, *below;
    pthread_barrier_t *together;
    pthread_t thread;
} strip;

static void require(bool condition, const char *problem)
{
    if (!condition) {
        fprintf(stderr, "halo: %s\n", problem);
        exit(1);
    }
}

static void must(tinct_status status)
{
    if (status)
        require(false, tinct_last_error()->message);
}

static tinct_array *field(const strip *s, const char *name)
{
    tinct_array *found = NULL;
    must(tinct_module_field(s->module, name, &found));
    return found;
}

static void launch(const strip *s, const char *name)
{
    tinct_kernel *kernel = NULL;
    must(tinct_module_kernel(s->module, name, &kernel));
    must(tinct_launch(kernel, NULL, 0, NULL, 0));
}

/* A device does its work in the order of the calls, so the threads only keep their calls in step.
 */
static void *simulate(void *data)
{
    const strip *s = data;
    launch(s, "start");
    for (int step = 0; step < STEPS; step++) {
        pthread_barrier_wait(s->together);
        if (s->above)
            must(tinct_array_copy(field(s, "above"), field(s->above, "bottom")));
        if (s->below)
            must(tinct_array_copy(field(s, "below"), field(s->below, "top")));
        pthread_barrier_wait(s->together);
        launch(s, "step");
    }
    return NULL;
}

static void open_strip(strip *s, const char *path, const char *device, const char *config)
{
    char first[32], rows[32];
    snprintf(first, sizeof first, "FIRST=%d", s->first);
    snprintf(rows, sizeof rows, "ROWS=%d", s->rows);
    require(device, "each device must be a string, such as \"cuda:0\"");
    must(tinct_runtime_create(&(tinct_options){.backend = device, .config = config}, &s->runtime));
    must(tinct_module_load(s->runtime, path, (const char *[]){first, rows, NULL}, &s->module));
    const tinct_runtime_info *info = tinct_runtime_describe(s->runtime);
    printf("rows %3d to %3d: %s:%d\n", s->first, s->first + s->rows - 1, info->backend,
           info->device);
}

static void solve(const char *path, const cJSON *devices, int count, const char *config,
                  plate result)
{
    strip strips[HEIGHT];
    pthread_barrier_t together;
    pthread_barrier_init(&together, NULL, (unsigned)count);
    for (int k = 0; k < count; k++) {
        strips[k] = (strip){.first = HEIGHT * k / count,
                            .rows = HEIGHT * (k + 1) / count - HEIGHT * k / count,
                            .above = k > 0 ? &strips[k - 1] : NULL,
                            .below = k + 1 < count ? &strips[k + 1] : NULL,
                            .together = &together};
        open_strip(&strips[k], path, cJSON_GetStringValue(cJSON_GetArrayItem(devices, k)), config);
    }
    for (strip *s = strips; s < strips + count; s++)
        require(!pthread_create(&s->thread, NULL, simulate, s), "cannot start a thread");
    for (strip *s = strips; s < strips + count; s++)
        pthread_join(s->thread, NULL);
    for (strip *s = strips; s < strips + count; s++) {
        must(tinct_array_read(field(s, "heat"), result[s->first], s->rows * sizeof *result));
        tinct_runtime_destroy(s->runtime);
    }
    pthread_barrier_destroy(&together);
}

static cJSON *read_config(const char *path)
{
    char text[1 << 16];
    FILE *file = fopen(path, "r");
    require(file, "cannot open the config");
    cJSON *config = cJSON_ParseWithLength(text, fread(text, 1, sizeof text, file));
    fclose(file);
    require(config, "the config is not JSON");
    return config;
}

int main(int argc, char **argv)
{
    require(argc == 3, "give the module and the config: halo halo.py halo.json");
    cJSON *config = read_config(argv[2]);
    cJSON *devices = cJSON_DetachItemFromObject(config, "devices");
    char *settings = cJSON_Print(config); /* the rest is Tinct's */
    int count = cJSON_GetArraySize(devices);
    require(count >= 1 && count <= HEIGHT, "the config must list some \"devices\"");

    static plate split, whole;
    solve(argv[1], devices, count, settings, split);
    solve(argv[1], devices, 1, settings, whole);
    int differing = 0;
    for (int i = 0; i < HEIGHT; i++)
        for (int j = 0; j < WIDTH; j++)
            differing += split[i][j] != whole[i][j];
    printf("The middle is at %.4f. %d cells differ from one device's.\n",
           split[HEIGHT / 2][WIDTH / 2], differing);
    cJSON_free(settings);
    cJSON_Delete(devices);
    cJSON_Delete(config);
    return differing != 0;
}
