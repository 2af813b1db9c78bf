/* The tinct program: picks a command. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "conform.h"

static const struct {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"run", "run a module's kernels", run_main},
    {"compile", "show a module's kernels as IR, LLVM IR or assembly", compile_main},
    {"export", "write a module as a bundle of compiled code, or as C", export_main},
    {"replay", "repeat a recorded run on any backend, or compare two", replay_main},
    {"backends", "list the backends, and why any cannot be used", backends_main},
    {"cache", "list or remove the compiled kernels that are kept on disk", cache_main},
    {"conform", "check a backend against the plugin ABI", conform_main},
};

enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

static void show_help(FILE *stream)
{
    fputs("Usage: tinct COMMAND [OPTION]... [ARGUMENT]...\n"
          "Compiles and runs kernels written in the Taichi language.\n\n",
          stream);
    for (int k = 0; k < COMMAND_COUNT; k++)
        fprintf(stream, "  %-10s%s\n", commands[k].name, commands[k].summary);
    fputs(
        "\n'tinct COMMAND --help' describes a command, and 'tinct --version' gives the version.\n",
        stream);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        show_help(stderr);
        return EXIT_USAGE;
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        show_help(stdout);
        return EXIT_SUCCESS;
    }
    if (!strcmp(argv[1], "--version")) {
        printf("tinct %s\n", tinct_version());
        return EXIT_SUCCESS;
    }
    for (int k = 0; k < COMMAND_COUNT; k++)
        if (!strcmp(argv[1], commands[k].name))
            return commands[k].run(argc - 1, argv + 1);
    return usage_error("", "there is no command '%s'", argv[1]);
}

int main(int argc, char **argv)
{
    os_survive_file_limit();
    int status = dispatch(argc, argv);
    if (fflush(stdout) || ferror(stdout)) {
        complain("cannot write to standard output: %s", strerror(errno));
        return status ? status : EXIT_FAILURE;
    }
    return status;
}
