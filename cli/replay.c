/* tinct replay */
#include <inttypes.h>
#include <stdlib.h>

#include "cli.h"
#include "tinct/trace.h"

static const char HELP[] =
    "Usage: tinct replay [OPTION]... TRACE\n"
    "Repeats what 'tinct run --record TRACE' or a host recorded, and prints what the kernels "
    "return.\n\n"
    "  -b, --backend NAME[:DEVICE]  the backend to run it on\n"
    "  -c, --config FILE            a JSON file of settings\n"
    "      --compare NAME[:DEVICE]  also run each launch there, and stop where the two part\n"
    "      --tolerance PART         by how much floats may differ (default 1e-4)\n"
    "      --unfinished             accept a trace that stops short: a crash leaves\n"
    "                               TRACE.unfinished\n";

typedef struct replay {
    common_options common;
    const char *other;
    tinct_replay_options options;
    uint64_t launches;
    bool failed, warned;
} replay;

static void on_launch(void *user, const tinct_replayed_launch *launch)
{
    replay *self = user;
    self->launches++;
    if (launch->failure) {
        complain("launch %" PRIu64 ", of %s, failed: %s", launch->number, launch->kernel,
                 launch->failure);
        self->failed = true;
    }
    if (launch->type && !print_value(launch->type, launch->result))
        self->failed = true;
    if (launch->difference && !self->warned)
        complain("warning: launch %" PRIu64 ", of %s, is not as recorded: %s", launch->number,
                 launch->kernel, launch->difference);
    self->warned |= launch->difference != NULL;
}

static void print_nothing(void *user, const char *text, size_t size)
{
    (void)user;
    (void)text;
    (void)size;
}

static bool run_replay(replay *self, const char *path)
{
    tinct_runtime *runtime;
    tinct_options second = self->common.runtime;
    second.backend = self->other;
    second.print = print_nothing;
    bool ok = succeeded(tinct_runtime_create(&self->common.runtime, &runtime)) &&
              (!self->other || succeeded(tinct_runtime_create(&second, &self->options.other))) &&
              succeeded(tinct_replay(runtime, path, &self->options));
    if (ok && self->other)
        complain("%s and %s agree on %" PRIu64 " launch%s",
                 tinct_runtime_describe(runtime)->backend,
                 tinct_runtime_describe(self->options.other)->backend, self->launches,
                 self->launches == 1 ? "" : "es");
    tinct_runtime_destroy(self->options.other);
    tinct_runtime_destroy(runtime);
    return ok && !self->failed;
}

static bool parse_tolerance(const char *text, double *tolerance)
{
    char *end;
    *tolerance = strtod(text, &end);
    return *text && !*end && *tolerance >= 0;
}

static int parse_and_replay(replay *self, int argc, char **argv)
{
    static const struct option options[] = {COMMON_OPTIONS,
                                            {"compare", required_argument, NULL, 'o'},
                                            {"tolerance", required_argument, NULL, 't'},
                                            {"unfinished", no_argument, NULL, 'u'},
                                            {0}};
    int option;
    while ((option = next_option(argc, argv, "", options, HELP, &self->common)) >= 0) {
        if (option == 'o')
            self->other = optarg;
        else if (option == 'u')
            self->options.unfinished = true;
        else if (!parse_tolerance(optarg, &self->options.tolerance))
            return usage_error(argv[0], "--tolerance takes a number from 0 up, not '%s'", optarg);
    }
    if (option != OPTIONS_END)
        return exit_for_option(option);
    if (*self->common.defines)
        return usage_error(argv[0], "a trace has no constants for -D to replace");
    if (argc - optind != 1)
        return usage_error(argv[0], "replay needs one TRACE");
    return run_replay(self, argv[optind]) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int replay_main(int argc, char **argv)
{
    replay self = {
        .options = {.tolerance = TINCT_USUAL_TOLERANCE, .user = &self, .launched = on_launch}};
    int status = parse_and_replay(&self, argc, argv);
    free(self.common.defines);
    return status;
}
