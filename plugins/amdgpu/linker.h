/* Makes the code object that HIP loads. lld has no C API, so it runs as a program. */
#ifndef TINCT_AMDGPU_LINKER_H
#define TINCT_AMDGPU_LINKER_H

#include <tinct/arena.h>

/* Appends the linked form of an ELF object, or raises. An undefined symbol is an error. */
void link_code_object(const tinct_text *object, tinct_text *out);

#endif
