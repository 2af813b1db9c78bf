/* A field as a PNG picture. As in Taichi, its first axis runs right and its second runs up. */
#include <png.h>
#include <stdlib.h>

#include "formats.h"

static size_t channels_of(const tinct_view *form)
{
    return form->rank == 3 ? (size_t)form->shape[2] : 1;
}

bool picture_fits(const tinct_array_info *field)
{
    const tinct_view *form = &field->form;
    size_t channels = channels_of(form);
    if (form->rank - form->element_rank < 2 || form->rank > 3 || channels == 2 || channels > 4 ||
        !field->size)
        return complain("the field %s is no picture, which has two axes and 1, 3 or 4 channels",
                        field->name);
    if (form->shape[0] > PNG_USER_WIDTH_MAX || form->shape[1] > PNG_USER_HEIGHT_MAX)
        return complain("the field %s is too large for a PNG", field->name);
    return true;
}

/* A float or a u1 is white at 1, a u16 at 65535, and other integers at 255. */
static png_byte level(tinct_type type, long double value)
{
    bool unit = type == TINCT_U1 || format_of(type).kind == 'f';
    double scaled = (double)value * (unit ? 255 : type == TINCT_U16 ? 1 / 257.0 : 1) + 0.5;
    return scaled >= 255 ? 255 : scaled > 0 ? (png_byte)scaled : 0;
}

bool picture_write(FILE *stream, const tinct_array_info *field, const void *items)
{
    const tinct_view *form = &field->form;
    size_t width = form->shape[0], height = form->shape[1], channels = channels_of(form), at = 0;
    png_byte *pixels = allocate(width * height, channels);
    for (size_t x = 0; x < width; x++)
        for (size_t y = 0; y < height; y++)
            for (size_t c = 0; c < channels; c++)
                pixels[((height - 1 - y) * width + x) * channels + c] =
                    level(form->type, scalar_load(form->type, items, at++));
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)width,
                       .height = (png_uint_32)height,
                       .format = channels == 1   ? PNG_FORMAT_GRAY
                                 : channels == 3 ? PNG_FORMAT_RGB
                                                 : PNG_FORMAT_RGBA};
    bool ok = png_image_write_to_stdio(&image, stream, 0, pixels, 0, NULL);
    free(pixels);
    return ok || complain("cannot write the field %s as a PNG: %s", field->name, image.message);
}
