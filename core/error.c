/* The last error, kept per thread in fixed storage so that reporting one cannot fail. */
#include "error.h"

#include <stdio.h>
#include <string.h>

static _Thread_local struct {
    tinct_diagnostic diagnostic;
    char message[8192];
    char file[1024];
} last;

const tinct_diagnostic *tinct_last_error(void)
{
    last.diagnostic.message = last.message;
    last.diagnostic.file = last.diagnostic.line ? last.file : NULL;
    return &last.diagnostic;
}

tinct_status report(tinct_status status, const char *format, ...)
{
    char message[sizeof last.message];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    memcpy(last.message, message, strlen(message) + 1);
    last.diagnostic = (tinct_diagnostic){.status = status};
    return status;
}

tinct_status report_error(const tinct_error *error)
{
    return report(error->status, "%.*s", TINCT_MESSAGE_SIZE, error->message);
}

tinct_status report_no_memory(void)
{
    return report(TINCT_ERROR_MEMORY, "out of host memory");
}

tinct_status check_reserved(const uint64_t *reserved, size_t count)
{
    for (size_t k = 0; k < count; k++)
        if (reserved[k])
            return report(TINCT_ERROR_ARGUMENT,
                          "the options set a member that Tinct " TINCT_VERSION
                          " does not have; start them from zeros, or use a later release");
    return TINCT_OK;
}

void report_place(const char *file, uint32_t line, uint32_t column, const char *exception)
{
    last.diagnostic.exception = exception;
    if (!file)
        return;
    snprintf(last.file, sizeof last.file, "%s", file);
    last.diagnostic.line = line;
    last.diagnostic.column = column;
}

void report_success(void)
{
    last.diagnostic = (tinct_diagnostic){.status = TINCT_OK};
    last.message[0] = '\0';
}

tinct_status recall_error(tinct_error *error)
{
    return tinct_fail(error, last.diagnostic.status, "%s", last.message);
}

tinct_status hand_over(const char *text, char **copy)
{
    *copy = strdup(text);
    return *copy ? TINCT_OK : report_no_memory();
}

tinct_status attempt(tinct_arena *arena, void (*work)(void *data), void *data)
{
    tinct_error error;
    tinct_status status = tinct_protect(arena, work, data, &error);
    if (!status || (status == last.diagnostic.status &&
                    !strncmp(error.message, last.message, sizeof error.message - 1)))
        return status;
    return report_error(&error);
}

void raise_reported(tinct_arena *arena, tinct_status status)
{
    if (status)
        tinct_raise(arena, status, "%s", last.message);
}
