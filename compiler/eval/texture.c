/* What the prelude's textures need from C. A CPU can gather words, but not bytes. */
#include "compiler/eval/builtin.h"
#include "compiler/eval/draft.h"

enum { WORD_BYTES = 4 };

/* Whether each element is some integers that lie in order in one aligned word. */
static bool fills_words(const field_info *info)
{
    const plane_info *first = info->planes;
    bool fills = info->type->kind == DATA_TENSOR && info->type->size == WORD_BYTES &&
                 tinct_type_is_integer(info->type->scalar) && first->offset % WORD_BYTES == 0;
    for (uint32_t k = 0; fills && k < info->type->leaf_count; k++) {
        const plane_info *plane = &info->planes[k];
        fills = !plane->indirect && plane->offset == first->offset + info->type->leaves[k].offset;
    }
    for (uint32_t k = 0; k < first->digit_count; k++)
        fills &= first->digits[k].stride % WORD_BYTES == 0;
    return fills;
}

/* An element as one u32; None if it is no word, or outside a kernel. */
static value load_word(evaluator *ev, const builtin_call *call)
{
    value storage = call->args[0];
    if (!ev->draft || storage.kind != VALUE_FIELD ||
        !fills_words(need_field(ev, storage.field, true)))
        return NONE;
    value word = choose_cell(ev, index_storage(ev, storage, call->args[1]).group, make_integer(0));
    word.type = TINCT_U32;
    return word.kind ? read_value(ev, word) : NONE;
}

const builtin texture_builtins[] = {{"ti._word", "field index", load_word, 0}, {0}};
