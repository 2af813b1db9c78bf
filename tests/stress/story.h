/* What a host does from start to finish, in steps that check their answers. */
#ifndef TINCT_TESTS_STRESS_STORY_H
#define TINCT_TESTS_STRESS_STORY_H

#include "tinct/tinct.h"

enum { CELLS = 64 }; /* N in sizes.py */

/* Set `options` and `path`, and leave the rest zero. */
typedef struct story {
    tinct_options options;
    const char *path;    /* of module.py, or of a bundle of it */
    const char *scratch; /* a file to export and record to; NULL to do neither */
    tinct_runtime *runtime;
    tinct_module *module;
    tinct_array *array;
} story;

/* A step that fails may be taken again. A wrong answer aborts. */
typedef struct step {
    const char *name;
    tinct_status (*take)(story *s);
} step;

/* The first three open the runtime, load the module and fill its fields. Those after the first
 * SETTING_UP need only these. The last has no name. */
enum { SETTING_UP = 5 };
extern const step steps[];

/* Aborts with the last error, unless the status is TINCT_OK. Any thread may call it. */
void must(tinct_status status);

#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)
void expect(bool holds, const char *condition, const char *file, int line);

/* Makes a call such as "total(2)". */
tinct_status call(tinct_module *module, const char *text, void *result, size_t size);

/* Takes the steps from `first` on, all of which must succeed. */
void tell(story *s, const step *first);

/* Of module.py, with all that the steps need. */
tinct_status export_bundle(tinct_module *module, const char *path);

#endif
