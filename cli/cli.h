/* What the commands of the tinct program share. */
#ifndef TINCT_CLI_H
#define TINCT_CLI_H

#include <getopt.h>
#include <stdio.h>

#include "tinct/os.h"
#include "tinct/tinct.h"

enum { EXIT_USAGE = 2, EXIT_INTERRUPTED = 130 };

/* Each takes its own name as argv[0], and returns the exit status. */
int run_main(int argc, char **argv);
int compile_main(int argc, char **argv);
int export_main(int argc, char **argv);
int replay_main(int argc, char **argv);
int backends_main(int argc, char **argv);
int cache_main(int argc, char **argv);

/* compile.c. Reads a kernel's name, or a call that gives its templates. If not, it says why. */
bool choose_kernel(tinct_module *module, const char *text, tinct_call *call);

/* messages.c. These write to standard error; the first two return false. */

__attribute__((format(printf, 1, 2))) bool complain(const char *format, ...);

/* True for TINCT_OK, and otherwise shows the library's last error. */
bool succeeded(tinct_status status);

/* On a line of standard output. */
bool print_value(const tinct_data_type *type, const void *bytes);

/* Returns EXIT_USAGE. */
__attribute__((format(printf, 2, 3))) int usage_error(const char *command, const char *format, ...);

/* Zeroed memory. The program ends if there is none. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);

/* options.c */

/* The options that choose a backend and shape a module. */
typedef struct common_options {
    tinct_options runtime;
    const char **defines; /* ends with NULL; the caller frees it */
} common_options;

#define COMMON_OPTIONS                                                                             \
    {"backend", required_argument, NULL, 'b'}, {"config", required_argument, NULL, 'c'},           \
        {"define", required_argument, NULL, 'D'}, {"help", no_argument, NULL, 'h'}

#define COMMON_HELP                                                                                \
    "  -b, --backend NAME[:DEVICE]  the backend, or several to try in turn: cuda,cpu\n"            \
    "  -c, --config FILE            a JSON file of settings\n"                                     \
    "  -D NAME=VALUE                replace a top-level constant of the module\n"

/* What next_option gives at the end, after showing the help, and after showing a usage error. */
enum { OPTIONS_END = -1, OPTIONS_HELP = -2, OPTIONS_WRONG = -3 };

/* getopt_long, but it deals with the common options itself. `common` starts as zeros. */
int next_option(int argc, char **argv, const char *letters, const struct option *options,
                const char *help, common_options *common);

/* `extension` has its dot. */
bool has_extension(const char *path, const char *extension);

/* The exit status for an option that is below OPTIONS_END. */
static inline int exit_for_option(int option)
{
    return option == OPTIONS_HELP ? 0 : EXIT_USAGE;
}

/* output.c */

/* A file that appears whole or not at all. */
typedef struct output {
    const char *path;
    os_replacement file;
} output;

bool output_open(output *self, const char *path);

/* Whether the file could be written now, which leaves it as it is. */
bool output_is_possible(const char *path);

/* Publishes the file if `keep` holds and all was written, and returns whether it did. */
bool output_close(output *self, bool keep);

#endif
