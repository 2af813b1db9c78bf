/* The options that several commands take. */
#include <string.h>

#include "cli.h"

static void show_warning(void *user, tinct_log_level level, const char *message)
{
    (void)user;
    if (level >= TINCT_LOG_WARNING)
        complain("warning: %s", message);
}

static bool add_define(common_options *common, const char *define)
{
    const char **end = common->defines;
    while (*end)
        end++;
    *end = define;
    return *define != '=' && strchr(define, '=');
}

int next_option(int argc, char **argv, const char *letters, const struct option *options,
                const char *help, common_options *common)
{
    char all_letters[64];
    snprintf(all_letters, sizeof all_letters, ":b:c:D:h%s", letters);
    if (!common->defines)
        common->defines = allocate((size_t)argc + 1, sizeof *common->defines);
    common->runtime.log = show_warning;
    for (;;) {
        int option = getopt_long(argc, argv, all_letters, options, NULL);
        switch (option) {
        case 'b': common->runtime.backend = optarg; break;
        case 'c': common->runtime.config_file = optarg; break;
        case 'D':
            if (add_define(common, optarg))
                break;
            usage_error(argv[0], "-D takes NAME=VALUE, not '%s'", optarg);
            return OPTIONS_WRONG;
        case 'h': fputs(help, stdout); return OPTIONS_HELP;
        case ':': usage_error(argv[0], "%s needs a value", argv[optind - 1]); return OPTIONS_WRONG;
        case '?':
            if (optopt)
                usage_error(argv[0], "the option -%c is unknown, or takes no value", optopt);
            else
                usage_error(argv[0], "there is no option %s", argv[optind - 1]);
            return OPTIONS_WRONG;
        default: return option;
        }
    }
}

bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && !strcmp(dot, extension);
}
