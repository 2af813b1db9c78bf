/* tinct run */
#include <cJSON.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "run.h"
#include "tinct/profile.h"
#include "tinct/trace.h"

static const char HELP[] =
    "Usage: tinct run [OPTION]... MODULE CALL...\n"
    "Loads a kernel module (.py), a bundle or IR (.ir), makes the calls in order, and prints\n"
    "what they return.\n\n"
    "A CALL is a kernel with any arguments: step, or 'scale(2.5, by=3)'.\n"
    "CALL:N repeats it, and CALL,CALL:N repeats several in turn: "
    "scatter,gather:500.\n"
    "step.grad is a gradient. Between @tape=LOSS and @end, the calls are recorded and then\n"
    "differentiated; between @forward=FIELD and @end they also compute tangents.\n\n" COMMON_HELP
    "      --check-gradient FIELD   compare its gradient with finite differences, at each @end\n"
    "      --load FIELD=FILE.npy    fill a field before the first call\n"
    "      --save FIELD=FILE        write a field after the last call, as .npy or .png\n"
    "      --profile                show the time by kernel and task, and the memory by node\n"
    "      --timeline FILE.json     write when each kernel and task ran, for Perfetto\n"
    "      --record TRACE           write all that happens to a file, for 'tinct replay'\n"
    "      --timings FILE           write a line of JSON for each call, with its seconds\n";

typedef struct step {
    const char *text;
    tinct_call call; /* with no kernel, it is a mark */
    tape_mark mark;
    bool queued, compiled;
    bool is_repeat; /* a step before it calls its kernel */
} step;

/* One CALL of the command line. */
typedef struct batch {
    step *steps;
    size_t count;
    uint64_t repeats;
} batch;

typedef struct session {
    common_options common;
    const char *path, *timings_path, *trace_path, *timeline_path;
    bool profiles;
    bool began; /* it did not stop at a mistake in the module or the command line */
    transfer *transfers;
    batch *batches;
    const char **checked_names;
    tinct_array **checked;
    size_t transfer_count, batch_count, checked_count;
    tinct_runtime *runtime;
    output timings;
    progress progress;
    size_t compiling; /* steps that are queued, and whose turn has not come */
    double clock;     /* when the time of the next call began */
} session;

/* A signal handler can reach nothing but globals. */
static tinct_runtime *_Atomic interruptible;
static atomic_bool interrupted;

static void on_interrupt(int number)
{
    (void)number;
    interrupted = true;
    tinct_runtime *runtime = interruptible;
    if (runtime)
        tinct_runtime_cancel(runtime);
}

/* A second Ctrl-C ends the program at once. */
static void catch_interrupt(tinct_runtime *runtime)
{
    interruptible = runtime;
    os_catch_interrupt(on_interrupt);
}

/* The first `stop` outside brackets and quotes, or the end. */
static char *find_outside(char *at, char stop)
{
    for (int depth = 0, quote = 0; *at && (*at != stop || depth || quote); at++) {
        if (quote && *at == '\\' && at[1])
            at++;
        else if (quote)
            quote = *at == quote ? 0 : quote;
        else if (*at == '"' || *at == '\'')
            quote = (unsigned char)*at;
        else
            depth += !!strchr("([{", *at) - !!strchr(")]}", *at);
    }
    return at;
}

/* CALL {"," CALL} [":" COUNT], split in place. */
static bool parse_batch(batch *self, char *text)
{
    char *colon = find_outside(text, ':');
    self->repeats = 1;
    if (*colon) {
        size_t digits = strspn(colon + 1, "0123456789");
        if (!digits || digits > 18 || colon[1 + digits])
            return false;
        self->repeats = strtoull(colon + 1, NULL, 10);
        *colon = '\0';
    }
    self->steps = allocate(strlen(text) + 1, sizeof *self->steps);
    for (bool more = true; more;) {
        char *end = find_outside(text, ',');
        more = *end;
        *end = '\0';
        self->steps[self->count++].text = text;
        text = end + 1;
    }
    return true;
}

static bool record_time(session *self, const char *text)
{
    double now = os_seconds(), seconds = now - self->clock;
    self->clock = now;
    cJSON name = {.type = cJSON_String, .valuestring = (char *)text};
    char *quoted = cJSON_PrintUnformatted(&name);
    if (!quoted)
        return complain("out of memory");
    fprintf(self->timings.file.stream, "{\"call\": %s, \"seconds\": %.9f}\n", quoted, seconds);
    cJSON_free(quoted);
    return true;
}

static int compare_kernels(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const step *)left)->call.kernel;
    uintptr_t b = (uintptr_t)((const step *)right)->call.kernel;
    return (a > b) - (a < b);
}

/* Without the memory to tell, a step counts as a repeat, which only compiles less ahead. */
static void mark_repeats(const session *self)
{
    void *firsts = NULL;
    for (const batch *next = self->batches; next < self->batches + self->batch_count; next++)
        for (step *each = next->steps; each < next->steps + next->count; each++) {
            step **first = tsearch(each, &firsts, compare_kernels);
            each->is_repeat = !first || *first != each;
        }
    while (firsts)
        tdelete(*(step **)firsts, &firsts, compare_kernels);
}

/* Starts the workers on the steps from `first` on. A timed run looks no further than the next call
 * that repeats a kernel, so that only first calls share the machine with a compiler, and those
 * between them pay for all of it. A step's error waits for its turn. */
static void compile_ahead(session *self, const batch *from, step *first)
{
    bool timed = self->timings.file.stream;
    for (const batch *next = from; next < self->batches + self->batch_count; next++) {
        step *each = next == from ? first : next->steps;
        for (; next->repeats && each < next->steps + next->count; each++) {
            if (interrupted || !each->call.kernel || (timed && each->is_repeat))
                return;
            tinct_kernel_prepare_ahead(each->call.kernel, each->call.arguments, each->call.count);
            self->compiling += !each->queued;
            each->queued = true;
        }
        if (timed && next->repeats > 1)
            return;
    }
}

/* Compiling comes apart from launching, so that a Ctrl-C during it is not missed. */
static bool run_step(session *self, const batch *within, step *next)
{
    const tinct_call *call = &next->call;
    const tinct_data_type *type = call->kernel ? tinct_kernel_describe(call->kernel)->result : NULL;
    void *result = type ? allocate(type->size, 1) : NULL;
    tinct_status status = TINCT_OK;
    if (!next->compiled && !next->queued)
        compile_ahead(self, within, next);
    if (!next->compiled)
        status = tinct_kernel_prepare(call->kernel, call->arguments, call->count);
    self->compiling -= next->queued && !next->compiled;
    next->compiled = true;
    if (!call->kernel)
        status = tape_run(&next->mark, self->runtime, self->checked, self->checked_count);
    else if (!status && !interrupted)
        status =
            tinct_launch(call->kernel, call->arguments, call->count, result, type ? type->size : 0);
    if (!status && self->timings.file.stream)
        status = tinct_runtime_synchronise(self->runtime);
    if (status || type)
        progress_hide(&self->progress);
    bool ok = !interrupted && succeeded(status) &&
              (!self->timings.file.stream || record_time(self, next->text)) &&
              (!type || print_value(type, result));
    free(result);
    progress_advance(&self->progress);
    /* Output is left out of the next call's time, unless a compiler may be using that time. */
    if (self->timings.file.stream && !self->compiling)
        self->clock = os_seconds();
    return ok;
}

static bool run_batches(session *self)
{
    self->began = true;
    mark_repeats(self);
    double total = 0;
    for (size_t k = 0; k < self->batch_count; k++)
        total += (double)self->batches[k].repeats * (double)self->batches[k].count;
    self->progress = progress_start(total);
    bool ok = true;
    for (batch *next = self->batches; next < self->batches + self->batch_count; next++)
        for (uint64_t round = 0; ok && round < next->repeats; round++)
            for (size_t k = 0; ok && k < next->count; k++)
                ok = run_step(self, next, &next->steps[k]);
    progress_hide(&self->progress);
    return ok && succeeded(tinct_runtime_synchronise(self->runtime));
}

static void print_output(void *user, const char *text, size_t size)
{
    session *self = user;
    flockfile(stdout);
    progress_hide(&self->progress);
    fwrite(text, 1, size, stdout);
    funlockfile(stdout);
}

/* A tape chooses what to compile, so nothing on one is compiled ahead. */
static bool parse_calls(session *self, tinct_module *module)
{
    bool taped = false, reverses = false;
    for (batch *next = self->batches; next < self->batches + self->batch_count; next++) {
        bool taped_before = taped;
        for (step *each = next->steps; each < next->steps + next->count; each++) {
            if (*each->text == '@'
                    ? !tape_parse(&each->mark, each->text, module, &taped)
                    : !succeeded(tinct_module_parse_call(module, each->text, &each->call)))
                return false;
            each->compiled = taped || !each->call.kernel;
            reverses |= each->mark.options.loss != NULL;
        }
        if (taped != taped_before && next->repeats != 1)
            return complain("calls that repeat must hold all of a tape, or lie within one");
    }
    if (self->checked_count && !reverses)
        return complain("--check-gradient needs calls between @tape=LOSS and @end");
    for (size_t k = 0; k < self->checked_count; k++)
        if (!tape_find_checked(module, self->checked_names[k], &self->checked[k]))
            return false;
    return !taped || complain("a tape needs its @end");
}

/* Every mistake that can be found before the first call is. */
static bool set_up(session *self)
{
    tinct_module *module;
    self->common.runtime.user = self;
    self->common.runtime.print = print_output;
    if (!succeeded(tinct_runtime_create(&self->common.runtime, &self->runtime)))
        return false;
    catch_interrupt(self->runtime);
    if (self->trace_path && !succeeded(tinct_record_start(self->runtime, self->trace_path)))
        return false;
    if ((self->profiles || self->timeline_path) && !succeeded(tinct_profile_start(self->runtime)))
        return false;
    tinct_status status =
        tinct_module_load(self->runtime, self->path, self->common.defines, &module);
    self->began = status == TINCT_ERROR_FAULT || status == TINCT_ERROR_CANCELLED;
    if (!succeeded(status) || !parse_calls(self, module))
        return false;
    for (size_t k = 0; k < self->transfer_count; k++)
        if (!transfer_before(&self->transfers[k], module))
            return false;
    if (self->timeline_path && !output_is_possible(self->timeline_path))
        return false;
    return !self->timings_path || output_open(&self->timings, self->timings_path);
}

/* To standard error, which leaves standard output to the results. */
static bool show_profile(const session *self)
{
    tinct_profile *profile;
    if (!succeeded(tinct_profile_create(self->runtime, &profile)))
        return false;
    fprintf(stderr, "%s\n%s", profile->time_table, profile->memory_table);
    tinct_profile_destroy(profile);
    return true;
}

static int run(session *self)
{
    self->clock = os_seconds();
    bool ran = set_up(self) && run_batches(self), ok = ran;
    for (size_t k = 0; ran && !interrupted && k < self->transfer_count; k++)
        ok &= transfer_after(&self->transfers[k]);
    fflush(stdout);
    if (ran && self->profiles)
        ok &= show_profile(self);
    if (ran && self->timeline_path)
        ok &= succeeded(tinct_profile_save_timeline(self->runtime, self->timeline_path));
    if (self->timings.file.stream)
        ok &= output_close(&self->timings, ran);
    if (self->began)
        ok &= succeeded(tinct_record_stop(self->runtime));
    else if (self->runtime)
        tinct_record_discard(self->runtime);
    interruptible = NULL;
    tinct_runtime_destroy(self->runtime);
    if (!interrupted)
        return ok ? EXIT_SUCCESS : EXIT_FAILURE;
    complain("interrupted");
    return EXIT_INTERRUPTED;
}

/* Whether a file to be written is a module, as it is when the option's own value was forgotten. */
static bool is_module(const session *self, const char *path)
{
    char written[OS_PATH_SIZE], module[OS_PATH_SIZE];
    return path && (has_extension(path, ".py") || has_extension(path, ".ir") ||
                    has_extension(path, ".bundle") ||
                    (!os_resolve(path, written) && !os_resolve(self->path, module) &&
                     !strcmp(written, module)));
}

static int parse_and_run(session *self, int argc, char **argv)
{
    static const struct option options[] = {COMMON_OPTIONS,
                                            {"check-gradient", required_argument, NULL, 'g'},
                                            {"load", required_argument, NULL, 'l'},
                                            {"profile", no_argument, NULL, 'p'},
                                            {"timeline", required_argument, NULL, 'T'},
                                            {"record", required_argument, NULL, 'r'},
                                            {"save", required_argument, NULL, 's'},
                                            {"timings", required_argument, NULL, 't'},
                                            {0}};
    int option;
    while ((option = next_option(argc, argv, "", options, HELP, &self->common)) >= 0) {
        if (option == 't')
            self->timings_path = optarg;
        else if (option == 'g')
            self->checked_names[self->checked_count++] = optarg;
        else if (option == 'p')
            self->profiles = true;
        else if (option == 'T')
            self->timeline_path = optarg;
        else if (option == 'r')
            self->trace_path = optarg;
        else if (!transfer_parse(&self->transfers[self->transfer_count++], optarg, option == 's'))
            return usage_error(argv[0], "%s, not '%s'",
                               option == 's' ? "--save takes FIELD=FILE.npy or FIELD=FILE.png"
                                             : "--load takes FIELD=FILE.npy",
                               optarg);
    }
    if (option != OPTIONS_END)
        return exit_for_option(option);
    if (argc - optind < (self->transfer_count ? 1 : 2))
        return usage_error(argv[0], "run needs a MODULE and a CALL");
    self->path = argv[optind];
    if (is_module(self, self->trace_path))
        return usage_error(argv[0], "--record names a trace, and would replace %s",
                           self->trace_path);
    if (is_module(self, self->timings_path))
        return usage_error(argv[0], "--timings names a file to write, and would replace %s",
                           self->timings_path);
    if (self->timeline_path && !has_extension(self->timeline_path, ".json"))
        return usage_error(argv[0], "--timeline takes FILE.json, not '%s'", self->timeline_path);
    for (int k = optind + 1; k < argc; k++)
        if (!parse_batch(&self->batches[self->batch_count++], argv[k]))
            return usage_error(argv[0], "in '%s', a whole number must follow the colon", argv[k]);
    return run(self);
}

int run_main(int argc, char **argv)
{
    session self = {.transfers = allocate(argc, sizeof(transfer)),
                    .batches = allocate(argc, sizeof(batch)),
                    .checked_names = allocate(argc, sizeof(char *)),
                    .checked = allocate(argc, sizeof(tinct_array *))};
    int status = parse_and_run(&self, argc, argv);
    for (size_t k = 0; k < self.batch_count; k++)
        free(self.batches[k].steps);
    free(self.batches);
    free(self.transfers);
    free(self.checked_names);
    free(self.checked);
    free(self.common.defines);
    return status;
}
