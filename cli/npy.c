/* NumPy's .npy format, versions 1 to 3. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats.h"

static const char MAGIC[] = "\x93NUMPY";

enum { MAGIC_SIZE = 6, MAX_HEADER = 4096, SHAPE_TEXT = 24 * TINCT_MAX_RANK };

typedef struct npy_header {
    tinct_type type;
    bool big_endian, column_major;
    uint32_t rank;
    int64_t shape[TINCT_MAX_RANK];
} npy_header;

static const char *shape_text(char text[SHAPE_TEXT], const int64_t *shape, uint32_t rank)
{
    int used = snprintf(text, SHAPE_TEXT, "(");
    for (uint32_t k = 0; k < rank; k++)
        used += snprintf(text + used, SHAPE_TEXT - used, "%s%" PRId64, k ? ", " : "", shape[k]);
    snprintf(text + used, SHAPE_TEXT - used, "%s)", rank == 1 ? "," : "");
    return text;
}

/* What follows a key of the header's dict, or "". */
static const char *value_of(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static bool parse_shape(const char *at, npy_header *header)
{
    if (*at++ != '(')
        return false;
    while (isdigit((unsigned char)*(at += strspn(at, " ,"))) && header->rank < TINCT_MAX_RANK) {
        char *end;
        header->shape[header->rank++] = strtoll(at, &end, 10);
        at = end;
    }
    return *at == ')';
}

static bool read_header(FILE *file, const char *path, npy_header *header)
{
    unsigned char start[MAGIC_SIZE + 2];
    if (!fread(start, sizeof start, 1, file) || memcmp(start, MAGIC, MAGIC_SIZE) != 0)
        return complain("%s is not a .npy file", path);
    unsigned version = start[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return complain("%s has version %u of the .npy format, which is unknown", path, version);
    uint32_t size = 0;
    char text[MAX_HEADER + 1] = {0};
    if (!fread(&size, version == 1 ? 2 : 4, 1, file) || size > MAX_HEADER ||
        !fread(text, size, 1, file))
        return complain("%s has a header that is cut short or too long", path);
    const char *type = value_of(text, "descr"), *order = value_of(text, "fortran_order");
    header->column_major = !strncmp(order, "True", 4);
    if (!*type || !parse_shape(value_of(text, "shape"), header) ||
        (!header->column_major && strncmp(order, "False", 5) != 0))
        return complain("%s has a damaged header", path);
    header->big_endian = *type == '>';
    if (strchr("<>|=", *type) && type[1])
        header->type = type_of((scalar_format){type[1], strtoul(type + 2, NULL, 10)});
    return header->type ||
           complain("%s holds the dtype %.*s, but a field needs plain numbers", path,
                    *type == '[' ? 5 : (int)strcspn(type, "'\""), *type == '[' ? "[...]" : type);
}

static void swap_bytes(char *items, size_t count, size_t size)
{
    for (char *item = items; item < items + count * size; item += size)
        for (size_t k = 0; k < size / 2; k++) {
            char byte = item[k];
            item[k] = item[size - 1 - k];
            item[size - 1 - k] = byte;
        }
}

/* In the file the items of this axis are `step` bytes apart. Gives the end of what it wrote. */
static char *copy_by_rows(char *to, const char *from, const npy_header *header, uint32_t axis,
                          size_t step)
{
    size_t size = format_of(header->type).size, extent = (size_t)header->shape[axis];
    for (size_t k = 0; k < extent; k++, from += step)
        if (axis + 1 < header->rank)
            to = copy_by_rows(to, from, header, axis + 1, step * extent);
        else
            to = mempcpy(to, from, size);
    return to;
}

static bool store_items(tinct_array *field, const char *path, tinct_type type, const char *items,
                        size_t count)
{
    const tinct_array_info *info = tinct_array_describe(field);
    if (type == info->form.type)
        return succeeded(tinct_array_write(field, items, info->size));
    char *converted = allocate(info->size, 1);
    size_t done = scalars_convert(info->form.type, converted, type, items, count);
    bool ok = done == count
                  ? succeeded(tinct_array_write(field, converted, info->size))
                  : complain("%s has the value %.20Lg, which the field %s of %s cannot hold", path,
                             scalar_load(type, items, done), info->name, info->element->name);
    free(converted);
    return ok;
}

static bool read_items(tinct_array *field, FILE *file, const char *path, const npy_header *header)
{
    const tinct_array_info *info = tinct_array_describe(field);
    char has[SHAPE_TEXT], needs[SHAPE_TEXT];
    if (strcmp(shape_text(has, header->shape, header->rank),
               shape_text(needs, info->form.shape, info->form.rank)) != 0)
        return complain("%s has the shape %s, but the field %s needs %s", path, has, info->name,
                        needs);
    size_t count = info->size / format_of(info->form.type).size;
    size_t size = format_of(header->type).size;
    char *items = allocate(count, size);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Stream): it cannot see that complain returns false */
    size_t got = fread(items, size, count, file);
    if (header->big_endian)
        swap_bytes(items, count, size);
    if (header->column_major && header->rank > 1 && count) {
        char *rows = allocate(count, size);
        copy_by_rows(rows, items, header, 0, size);
        free(items);
        items = rows;
    }
    bool ok = got == count
                  ? store_items(field, path, header->type, items, count)
                  : complain("%s is cut short: it has %zu of %zu values", path, got, count);
    free(items);
    return ok;
}

bool npy_load(tinct_array *field, const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return complain("cannot open %s: %s", path, strerror(errno));
    npy_header header = {0};
    bool ok = read_header(file, path, &header) && read_items(field, file, path, &header);
    fclose(file);
    return ok;
}

/* output_close notices a write that fails. */
bool npy_write(FILE *stream, const tinct_array_info *field, const void *items)
{
    enum { PREAMBLE = MAGIC_SIZE + 4, ALIGNMENT = 64 };
    scalar_format format = format_of(field->form.type);
    char shape[SHAPE_TEXT], header[SHAPE_TEXT + 64];
    int size = snprintf(header, sizeof header,
                        "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': %s, }",
                        format.size == 1 ? '|' : '<', format.kind, format.size,
                        shape_text(shape, field->form.shape, field->form.rank));
    int padded = (PREAMBLE + size + ALIGNMENT) / ALIGNMENT * ALIGNMENT - PREAMBLE;
    fprintf(stream, "%s%c%c%c%c%-*s\n", MAGIC, 1, 0, padded & 255, padded >> 8, padded - 1, header);
    fwrite(items, 1, field->size, stream);
    return true;
}
