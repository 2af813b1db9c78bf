#include "linker.h"

#include <tinct/child.h>

void link_code_object(const tinct_text *object, tinct_text *out)
{
    static const char *const linkers[] = {OWN_LINKER, "/opt/rocm/llvm/bin/ld.lld", "ld.lld", NULL};
    static const char *const arguments[] = {
        "ld.lld", "-shared", "--no-undefined", "--threads=1", "/dev/stdin", "-o", "-", NULL};
    tinct_child_run(&(tinct_child){"links code for AMD GPUs", linkers, arguments, object}, out);
}
