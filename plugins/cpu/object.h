/* Loads an ELF object for this processor that has code and constants, and no other data. */
#ifndef TINCT_CPU_OBJECT_H
#define TINCT_CPU_OBJECT_H

#include "tinct/plugin.h"

typedef struct object {
    char *image;
    size_t size;
} object;

typedef struct object_linker {
    void *(*find)(void *finder, const char *name); /* an undefined symbol's address, or NULL */
    void *finder;
    void (*found)(void *user, const char *name, void *address); /* for each global function */
    void *user;
} object_linker;

tinct_status load_object(object *loaded, const void *file, size_t size, const object_linker *linker,
                         tinct_error *error);

/* All zeros is allowed. */
void unload_object(const object *loaded);

#endif
