/* Recovers the stiffness and the damping of a chain from its motion: fit examples/fit.py */
#include <stdio.h>
#include <stdlib.h>
#include <tinct/gradients.h>

enum { PARAMETERS = 2, ROUNDS = 60 };

static const char *const NAMES[PARAMETERS] = {"stiffness", "damping"};
static const float TRUTH[PARAMETERS] = {4.0F, 0.3F};

static void need(tinct_status status)
{
    if (status) {
        fprintf(stderr, "%s\n", tinct_last_error()->message);
        exit(EXIT_FAILURE);
    }
}

static tinct_array *field(tinct_module *module, const char *name)
{
    tinct_array *found;
    need(tinct_module_field(module, name, &found));
    return found;
}

static float number_in(tinct_array *scalar)
{
    float number;
    need(tinct_array_read(scalar, &number, sizeof number));
    return number;
}

static void launch(tinct_module *module, const char *name, const tinct_value *argument)
{
    tinct_kernel *kernel;
    need(tinct_module_kernel(module, name, &kernel));
    need(tinct_launch(kernel, argument, argument != NULL, NULL, 0));
}

static void set_parameters(tinct_module *module, const float *parameters)
{
    for (int k = 0; k < PARAMETERS; k++)
        need(tinct_array_write(field(module, NAMES[k]), &parameters[k], sizeof *parameters));
}

static void simulate(tinct_module *module)
{
    int64_t steps = tinct_array_describe(field(module, "x"))->form.shape[0] - 1;
    launch(module, "pluck", NULL);
    for (int64_t t = 0; t < steps; t++)
        launch(module, "step", (tinct_value[]){tinct_int(t)});
}

int main(int argc, char **argv)
{
    tinct_runtime *runtime;
    tinct_module *module;
    need(tinct_runtime_create(NULL, &runtime));
    need(tinct_module_load(runtime, argc > 1 ? argv[1] : "fit.py", NULL, &module));
    set_parameters(module, TRUTH);
    simulate(module);
    need(tinct_array_copy(field(module, "observed"), field(module, "x")));

    /* Each parameter moves against its gradient, in strides that shrink when that changes sign. */
    float guess[PARAMETERS] = {1, 1}, stride[PARAMETERS] = {0.1F, 0.1F}, last[PARAMETERS] = {0};
    tinct_array *loss = field(module, "loss");
    for (int round = 0; round <= ROUNDS; round++) {
        set_parameters(module, guess);
        need(tinct_tape_begin(runtime, &(tinct_tape_options){.loss = loss}));
        simulate(module);
        launch(module, "measure", NULL);
        need(tinct_tape_end(runtime));
        if (round % 10 == 0)
            printf("round %3d: loss %.2e, stiffness %.3f, damping %.3f\n", round, number_in(loss),
                   guess[0], guess[1]);
        for (int k = 0; k < PARAMETERS; k++) {
            tinct_array *gradient;
            need(tinct_array_derivative(field(module, NAMES[k]), TINCT_GRAD, &gradient));
            float slope = number_in(gradient);
            stride[k] *= slope * last[k] < 0 ? 0.5F : 1.2F;
            guess[k] -= slope > 0 ? stride[k] : slope < 0 ? -stride[k] : 0;
            last[k] = slope;
        }
    }
    tinct_runtime_destroy(runtime);
    return EXIT_SUCCESS;
}
