/* Reading a JSON object of settings into typed variables. Link Tinct::settings. */
#ifndef TINCT_SETTINGS_H
#define TINCT_SETTINGS_H

#include "arena.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One key. Set exactly one of the pointers: what it points to is the default until then. */
typedef struct tinct_setting {
    const char *key;
    bool *flag;
    int64_t *integer; /* from `least` to `most` */
    double *number;   /* from `least` to `most` */
    uint64_t *bytes;  /* a whole number, or a string such as "512M", in powers of 1024 */
    int *choice;      /* a position in `choices` */
    const char **string;
    const char *const **strings; /* an array of strings; ends with NULL */
    double least, most;
    const char *const *choices; /* ends with NULL */
} tinct_setting;

/*
 * Reads `json`, for which NULL means "{}". An unknown or repeated key, or a value of the wrong type
 * or out of range, is TINCT_ERROR_CONFIG with a message that names `owner` and the key. Strings
 * live in `arena`, which may be NULL if no setting takes any. It never raises.
 */
tinct_status tinct_settings_read(tinct_arena *arena, const char *owner, const char *json,
                                 const tinct_setting *settings, size_t count, tinct_error *error);

#ifdef __cplusplus
}
#endif

#endif
