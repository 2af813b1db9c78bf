/* --load and --save. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats.h"
#include "run.h"

bool transfer_parse(transfer *self, char *text, bool save)
{
    char *equals = strchr(text, '=');
    if (!equals || equals == text || !equals[1])
        return false;
    const char *dot = strrchr(equals, '.'), *extension = dot ? dot : "";
    *self = (transfer){text, equals + 1, save, !strcasecmp(extension, ".png"), NULL};
    if (save ? !self->picture && strcasecmp(extension, ".npy") != 0 : self->picture)
        return false;
    *equals = '\0';
    return true;
}

bool transfer_before(transfer *self, tinct_module *module)
{
    if (!succeeded(tinct_module_field(module, self->name, &self->field)))
        return false;
    const tinct_array_info *info = tinct_array_describe(self->field);
    if (info->element->kind == TINCT_DATA_STRUCT)
        return complain("the field %s holds structs; name one member, such as %s.%s", self->name,
                        self->name,
                        info->element->member_count ? info->element->members->name : "");
    if (!self->save)
        return npy_load(self->field, self->path);
    return (!self->picture || picture_fits(info)) && output_is_possible(self->path);
}

bool transfer_after(const transfer *self)
{
    if (!self->save)
        return true;
    const tinct_array_info *info = tinct_array_describe(self->field);
    void *items = allocate(info->size, 1);
    output out;
    bool ok = succeeded(tinct_array_read(self->field, items, info->size)) &&
              output_open(&out, self->path) &&
              output_close(
                  &out, (self->picture ? picture_write : npy_write)(out.file.stream, info, items));
    free(items);
    return ok;
}
