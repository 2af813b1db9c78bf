/* What the fuzz targets share. Each gives its input to one reader, which may refuse it. */
#ifndef TINCT_TESTS_FUZZ_H
#define TINCT_TESTS_FUZZ_H

#include <stdint.h>
#include <stdlib.h>

#include "tinct/tinct.h"

__attribute__((visibility("default"))) int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* On a backend of inert.c: "inert", or "stained", whose new buffers are not quite zeros. */
tinct_runtime *open_inert(const char *backend);

/* Aborts if the status blames Tinct itself, or comes with no message. Gives whether it is OK. */
bool accepted(tinct_status status);

/* Compiles each kernel that needs no argument for that, and reads each small field. */
void use_module(tinct_module *module);

/* Loads it on a runtime of its own, and uses it. */
void use_source(const char *source, size_t size);

/* The path of a file in memory with these contents, which the next call replaces. */
const char *as_file(const void *data, size_t size);

/* The same for a bundle ('B') or a trace ('T'). Input that starts with a brace is records, which
 * get the framing and checksums that no mutation would hit on: each is a line of JSON, its data,
 * and a line of four dashes. */
const char *as_archive(const uint8_t *data, size_t size, char kind);

#endif
