/* How the program complains. */
#include <stdarg.h>
#include <stdlib.h>

#include "cli.h"

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list args)
{
    fflush(stdout);
    fputs("tinct: ", stderr);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
}

bool complain(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say(format, args);
    va_end(args);
    return false;
}

/* A message with a place starts with it, where editors look for one. */
bool succeeded(tinct_status status)
{
    if (!status)
        return true;
    const tinct_diagnostic *error = tinct_last_error();
    fflush(stdout);
    fprintf(stderr, "%s%s\n", error->file ? "" : "tinct: ", error->message);
    return false;
}

bool print_value(const tinct_data_type *type, const void *bytes)
{
    char *text;
    if (!succeeded(tinct_data_format(type, bytes, &text)))
        return false;
    puts(text);
    free(text);
    return true;
}

int usage_error(const char *command, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say(format, args);
    va_end(args);
    fprintf(stderr, "Try 'tinct %s%s--help'.\n", command, *command ? " " : "");
    return EXIT_USAGE;
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory) {
        complain("out of memory");
        exit(EXIT_FAILURE);
    }
    return memory;
}
