/* The command: chooses cases, runs each in a child process, and reports. */
#include "conform.h"

#include <fnmatch.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tinct/tinct.h"
#include "trial.h"

static const char usage[] =
    "Usage: tinct conform [OPTION]... BACKEND[:DEVICE] | PATH\n"
    "Checks a plugin against the ABI and the IR. A PATH has a slash, or ends in .so.\n\n"
    "  --config FILE      take the backend's settings and the plugin path from FILE\n"
    "  --settings JSON    the backend's settings, such as '{\"threads\": 2}'\n"
    "  --filter PATTERN   run only the cases that match, such as 'ops/*'\n"
    "  --time-limit N     seconds for each case (default 60)\n"
    "  --list             name the cases, and run none\n"
    "  --verbose          also name the cases that pass\n";

static const trial_case *const groups[] = {
    plugin_cases, executor_cases, launch_cases, op_cases,   flow_cases,    box_cases,  access_cases,
    atomic_cases, fault_cases,    thread_cases, leak_cases, foreign_cases, block_cases};

typedef struct suite {
    const char *backend, *config_file, *filter;
    unsigned time_limit;
    bool list, verbose, help;
    trial_subject subject;
    trial_report *report;
    char output[1 << 14]; /* the start of what the child printed */
    unsigned counts[VERDICT_SKIPPED + 1];
} suite;

typedef struct attempt {
    const trial_case *which;
    trial t;
} attempt;

static void be_child(void *data)
{
    attempt *given = data;
    trial_perform(&given->t, given->which);
    given->t.report->verdict = VERDICT_PASSED;
}

TINCT_PRINTF(2, 3) static void overrule(trial_report *report, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(report->message, sizeof report->message, format, args);
    va_end(args);
    report->verdict = VERDICT_FAILED;
}

static void run_child(suite *s, const trial_case *which, tinct_type type)
{
    trial_report *report = s->report;
    memset(report, 0, offsetof(trial_report, ir) + 1);
    attempt given = {which,
                     {.subject = &s->subject, .report = report, .type = type, .data = which->data}};
    os_ending ending;
    int failure = os_run_forked(
        &(os_fork){be_child, &given, s->time_limit, s->output, sizeof s->output}, &ending);
    if (failure)
        overrule(report, "cannot run a child process: %s", strerror(failure));
    else if (ending.timed_out)
        overrule(report, "it did not end within %u seconds", s->time_limit);
    else if (ending.signal)
        overrule(report, "it crashed: %s", os_describe_signal(ending.signal));
    else if (ending.status || report->verdict == VERDICT_NONE)
        overrule(report, "the process exited, with status %d", ending.status);
    else if (report->verdict == VERDICT_PASSED && *s->output)
        overrule(report, "the plugin printed, which is for the host to do");
}

static void show_indented(const char *text)
{
    while (*text) {
        int length = (int)strcspn(text, "\n");
        printf("    %.*s\n", length, text);
        text += length + (text[length] != '\0');
    }
}

static void show_failure(const suite *s, const char *name)
{
    printf("FAIL %s\n", name);
    show_indented(s->report->message);
    if (*s->output) {
        puts("  Its output:");
        show_indented(s->output);
    }
    if (*s->report->ir) {
        puts("  The latest kernel:");
        show_indented(s->report->ir);
    }
}

static void run_case(suite *s, const trial_case *which, tinct_type type)
{
    char name[128];
    snprintf(name, sizeof name, "%s%s%s", which->name, type ? "/" : "",
             type ? tinct_type_name(type) : "");
    if (s->filter && fnmatch(s->filter, name, 0) != 0)
        return;
    if (s->list) {
        puts(name);
        return;
    }
    run_child(s, which, type);
    s->counts[s->report->verdict]++;
    if (s->report->verdict == VERDICT_FAILED)
        show_failure(s, name);
    else if (s->report->verdict == VERDICT_SKIPPED)
        printf("skip %s: %s\n", name, s->report->message);
    else if (s->verbose)
        printf("ok   %s\n", name);
}

static void run_cases(suite *s)
{
    for (size_t k = 0; k < TINCT_COUNT(groups); k++)
        for (const trial_case *which = groups[k]; which->name; which++)
            for (tinct_type type = TINCT_VOID; type <= TINCT_F64; type++)
                if (which->types ? which->types >> type & 1 : type == TINCT_VOID)
                    run_case(s, which, type);
}

static void only_open(trial *t)
{
    (void)t;
}

static int judge(suite *s)
{
    run_child(s, &(trial_case){.run = only_open}, TINCT_VOID);
    if (s->report->verdict != VERDICT_PASSED) {
        show_failure(s, "to open the plugin, so no case was run");
        return 1;
    }
    run_cases(s);
    unsigned *counts = s->counts;
    if (counts[VERDICT_PASSED] + counts[VERDICT_FAILED] + counts[VERDICT_SKIPPED] == 0) {
        fprintf(stderr, "tinct conform: no case matches '%s'; --list names them\n", s->filter);
        return 2;
    }
    printf("%u passed, %u failed, %u skipped\n", counts[VERDICT_PASSED], counts[VERDICT_FAILED],
           counts[VERDICT_SKIPPED]);
    return counts[VERDICT_FAILED] > 0;
}

static int judge_with_report(suite *s)
{
    if (!(s->report = os_map(sizeof *s->report, OS_SHARED))) {
        fputs("tinct conform: out of host memory\n", stderr);
        return 1;
    }
    int status = judge(s);
    os_unmap(s->report, sizeof *s->report);
    return status;
}

static bool read_number(const char *text, int32_t *number)
{
    char *end;
    long value = strtol(text, &end, 10);
    *number = (int32_t)value;
    return end != text && !*end && value >= 0 && value <= INT32_MAX;
}

static int wrong_usage(const char *problem, const char *word)
{
    fprintf(stderr, "tinct conform: %s%s\n\n%s", problem, word, usage);
    return 2;
}

static int judge_path(suite *s)
{
    char path[OS_PATH_SIZE];
    int failure = os_resolve(s->backend, path);
    if (failure) {
        fprintf(stderr, "tinct conform: %s: %s\n", s->backend, strerror(failure));
        return 1;
    }
    if (s->config_file)
        return wrong_usage("a PATH has no section in a config file; use --settings", "");
    suite local = *s;
    local.subject.path = path;
    local.subject.config = s->subject.config ? s->subject.config : "{}";
    return judge_with_report(&local);
}

static int judge_backend(suite *s)
{
    char name[FILENAME_MAX];
    const char *colon = strchrnul(s->backend, ':');
    snprintf(name, sizeof name, "%.*s", (int)(colon - s->backend), s->backend);
    if (*colon && !read_number(colon + 1, &s->subject.device))
        return wrong_usage("a device is a number, not ", colon + 1);
    tinct_options options = {.config_file = s->config_file};
    char *path = NULL, *settings = NULL;
    int status = 1;
    if (tinct_backend_path(&options, name, &path) ||
        tinct_backend_settings(&options, name, &settings)) {
        fprintf(stderr, "tinct conform: %s\n", tinct_last_error()->message);
    } else {
        suite local = *s;
        local.subject.path = path;
        local.subject.config = s->subject.config ? s->subject.config : settings;
        status = judge_with_report(&local);
    }
    free(path);
    free(settings);
    return status;
}

static int read_options(suite *s, int argc, char **argv)
{
    static const struct option options[] = {
        {"config", required_argument, NULL, 'c'}, {"settings", required_argument, NULL, 's'},
        {"filter", required_argument, NULL, 'f'}, {"time-limit", required_argument, NULL, 't'},
        {"list", no_argument, NULL, 'l'},         {"verbose", no_argument, NULL, 'v'},
        {"help", no_argument, NULL, 'h'},         {0}};
    optind = opterr = 0;
    int32_t seconds;
    for (int option; (option = getopt_long(argc, argv, ":hv", options, NULL)) != -1;) {
        switch (option) {
        case 'c': s->config_file = optarg; break;
        case 's': s->subject.config = optarg; break;
        case 'f': s->filter = optarg; break;
        case 'l': s->list = true; break;
        case 'v': s->verbose = true; break;
        case 'h': s->help = true; break;
        case 't':
            if (!read_number(optarg, &seconds))
                return wrong_usage("a time limit is a whole number of seconds, not ", optarg);
            s->time_limit = (unsigned)seconds;
            break;
        case ':': return wrong_usage("a value must follow ", argv[optind - 1]);
        default: return wrong_usage("unknown option ", argv[optind - 1]);
        }
    }
    s->backend = argv[optind];
    return s->help || s->list || optind + 1 == argc ? 0 : wrong_usage("name one backend", "");
}

int conform_main(int argc, char **argv)
{
    suite s = {.time_limit = 60};
    int status = read_options(&s, argc, argv);
    if (status)
        return status;
    if (s.help)
        fputs(usage, stdout);
    else if (s.list)
        run_cases(&s);
    else if (strchr(s.backend, '/') || fnmatch("*.so", s.backend, 0) == 0)
        status = judge_path(&s);
    else
        status = judge_backend(&s);
    return status;
}
