/* The prelude's sources, which the build embeds. */
#ifndef TINCT_PRELUDE_H
#define TINCT_PRELUDE_H

typedef struct prelude_file {
    const char *path; /* such as "<prelude>/math.py" */
    const char *text;
} prelude_file;

extern const prelude_file prelude_files[];

#endif
