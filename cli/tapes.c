/* The CALLs that begin and end a tape: @tape=LOSS, @forward=FIELD and @end. */
#include <string.h>

#include "run.h"

static bool find_field(tinct_module *module, const char *name, tinct_derivative which,
                       tinct_array **field)
{
    tinct_array *derivative;
    return succeeded(tinct_module_field(module, name, field)) &&
           succeeded(tinct_array_derivative(*field, which, &derivative));
}

bool tape_parse(tape_mark *self, const char *text, tinct_module *module, bool *open)
{
    size_t length = strcspn(text, "=");
    const char *name = text[length] ? text + length + 1 : NULL;
    bool forward = length == strlen("@forward") && !strncmp(text, "@forward", length);
    bool reverse = length == strlen("@tape") && !strncmp(text, "@tape", length);
    *self = (tape_mark){.ends = !strcmp(text, "@end")};
    if (!forward && !reverse && !self->ends)
        return complain("%s is none of @tape=LOSS, @forward=FIELD and @end", text);
    if (*open != self->ends)
        return complain(*open ? "%s is within another tape" : "%s has no tape to end", text);
    *open = !self->ends;
    self->options.mode = forward ? TINCT_DUAL : TINCT_GRAD;
    self->options.keep_derivatives = !name;
    return !name || find_field(module, name, self->options.mode,
                               forward ? &self->options.parameter : &self->options.loss);
}

bool tape_find_checked(tinct_module *module, const char *name, tinct_array **field)
{
    return find_field(module, name, TINCT_GRAD, field);
}

tinct_status tape_run(const tape_mark *self, tinct_runtime *runtime, tinct_array *const *checked,
                      size_t count)
{
    tinct_tape_options options = self->options;
    options.checked = checked;
    options.checked_count = options.mode == TINCT_GRAD ? count : 0;
    return self->ends ? tinct_tape_end(runtime) : tinct_tape_begin(runtime, &options);
}
