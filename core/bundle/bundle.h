/* What the files that write and read bundles share. docs/bundles.md describes the manifest. */
#ifndef TINCT_CORE_BUNDLE_H
#define TINCT_CORE_BUNDLE_H

#include "compiler/spelling.h"
#include "core.h"
#include "format/archive.h"
#include "format/descriptions.h"
#include "tinct/bundle.h"

#define PARAMETER_KINDS                                                                            \
    JSON_NAMES(((const char *const[]){[ARGUMENT_VALUE] = "value",                                  \
                                      [ARGUMENT_ARRAY] = "array",                                  \
                                      [ARGUMENT_TEMPLATE] = "template"}))

/* Writing. The functions raise. */

typedef struct written_instance {
    const char *name;
    tinct_kernel *kernel;
    const argument_form *forms;
    const char **values; /* of each template; NULL for one that is fixed, and any other argument */
    bool may_alias, wide;
    kernel_plan plan; /* with the bundle's numbers for trees and parameters */
    uint32_t program;
    struct written_instance *sibling; /* the next with its name, once the manifest is begun */
} written_instance;

typedef struct written_program {
    program_source source;
    const char *name;
    compile_job *jobs; /* one for each target */
} written_program;

#define NO_TREE UINT32_MAX

typedef struct bundle_writer {
    tinct_arena arena;
    tinct_arena scratch; /* for the kernel in hand */
    const char *path;
    tinct_module *module;
    tinct_bundle_options options;
    speller speller;
    TINCT_LIST(tinct_bundle_target) targets; /* each complete, and the best first */
    TINCT_LIST(field_info) fields;
    TINCT_LIST(written_instance) instances;
    TINCT_LIST(written_program) programs;
    map field_names, program_numbers; /* the second by hash, and from 1 */
    map covered; /* the kernels whose instances leave none for `every_kernel` to add */
    TINCT_LIST(uint32_t) trees;        /* the module's number for each of the bundle's */
    TINCT_LIST(uint32_t) tree_numbers; /* the reverse, or NO_TREE */

    tinct_text manifest;
    TINCT_LIST(byte_span) data;
    uint64_t data_size;
} bundle_writer;

/* Whether parameter `k` is one of the bundle's kernel. */
static inline bool is_passed(const written_instance *instance, uint32_t k)
{
    return instance->kernel->source->parameters[k].kind != ARGUMENT_TEMPLATE || instance->values[k];
}

/* export.c and derivatives.c */
void add_instances(bundle_writer *w, tinct_bundle_kernel chosen);
void add_derivatives(bundle_writer *w, tinct_bundle_kernel chosen);

/* manifest.c. The first part needs the runtime's lock, and the second the finished jobs. */
void write_module(bundle_writer *w);
void write_programs(bundle_writer *w);

/* Reading. */

typedef struct stored_instance {
    kernel_variant variant;
    kernel_plan plan;
    const program_source *source;
    struct stored_instance *next; /* the one before it in the file, of those with its key */
} stored_instance;

typedef struct stored_kernel {
    kernel_info info;   /* first, so that a kernel's `source` leads here */
    map instances;      /* by a hash of their templates */
    tinct_text choices; /* the instances' arguments, for a message */
} stored_kernel;

typedef struct bundle_reader {
    tinct_module *module;
    tinct_arena *arena; /* the module's */
    const archive_record *record;
    TINCT_LIST(const tree_info *) trees;
    program_source *programs;
    uint32_t program_count;
} bundle_reader;

/* These raise. */

/* load.c */
byte_span read_span(const bundle_reader *r, const cJSON *from);
uint32_t read_constant(const bundle_reader *r, const cJSON *from, const char *key);

/* programs.c. Takes the best code that runs here, or else the IR. */
void read_programs(bundle_reader *r);

/* kernels.c */
tinct_kernel *read_kernel(const bundle_reader *r, const cJSON *from);

#endif
