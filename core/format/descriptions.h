/* The compiler's descriptions as JSON, for bundles and traces alike. Everything here may raise. */
#ifndef TINCT_CORE_DESCRIPTIONS_H
#define TINCT_CORE_DESCRIPTIONS_H

#include "compiler/info.h"
#include "json.h"

/* A NULL type is an absent member. */
void put_type(tinct_text *out, const char *key, const data_type *type);
const data_type *get_type(tinct_arena *arena, const cJSON *from, const char *key);
const data_type *get_optional_type(tinct_arena *arena, const cJSON *from, const char *key);

/* A file numbers trees in its own way: `trees` has its number for each plane's. */
void put_field(tinct_text *out, const field_info *field, const uint32_t *trees);
field_info get_field(tinct_arena *arena, const cJSON *from, const tree_info *const *trees,
                     uint32_t tree_count);

/* As members of the open object. The reader checks no slot's `source` or `at`. */
void put_plan(tinct_text *out, const kernel_plan *plan);
kernel_plan get_plan(tinct_arena *arena, const cJSON *from);

#endif
