/* Shared libraries. */
#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tinct/os.h"

/* Each library that links this file has its own. */
static const char anchor = 0;

void *os_open_library(const char *path, int flags)
{
    return dlopen(path, RTLD_LOCAL | (flags & OS_LAZILY ? RTLD_LAZY : RTLD_NOW) |
                            (flags & OS_FOR_GOOD ? RTLD_NODELETE : 0) |
                            (flags & OS_IF_LOADED ? RTLD_NOLOAD : 0));
}

/*
 * dlopen answers a path that it has seen with the library that it loaded then, and descriptors are
 * reused. So the path spells out the file's inode, with "/" for a 0 and "./" for a 1. It names the
 * process by number, as a debugger would take "self" for itself.
 */
void *os_open_library_in(os_file memory_file)
{
    struct stat status;
    if (fstat(memory_file, &status))
        return NULL;
    char process[24] = {0};
    bool is_numbered = readlink("/proc/self", process, sizeof process - 1) > 0;
    char path[200];
    char *end = stpcpy(stpcpy(stpcpy(path, "/proc/"), is_numbered ? process : "self"), "/fd/");
    for (ino_t inode = status.st_ino; inode; inode /= 2)
        end = stpcpy(end, inode % 2 ? "./" : "/");
    snprintf(end, (size_t)(path + sizeof path - end), "%d", memory_file);
    return os_open_library(path, 0);
}

void *os_find_symbol(void *library, const char *name)
{
    return dlsym(library, name);
}

const char *os_library_problem(void)
{
    const char *problem = dlerror();
    return problem ? problem : "the system gives no reason";
}

static struct link_map *holder_of(const void *address)
{
    Dl_info info;
    struct link_map *holder;
    return dladdr1(address, &info, (void **)&holder, RTLD_DL_LINKMAP) ? holder : NULL;
}

bool os_library_holds(void *library, const void *symbol)
{
    struct link_map *own;
    return !dlinfo(library, RTLD_DI_LINKMAP, (void *)&own) && holder_of(symbol) == own;
}

void os_close_library(void *library)
{
    if (library)
        dlclose(library);
}

const char *os_own_library(char folder[OS_PATH_SIZE])
{
    struct link_map *own = holder_of(&anchor);
    char origin[OS_PATH_SIZE];
    if (!own || !*own->l_name || dlinfo(own, RTLD_DI_ORIGIN, origin) || os_resolve(origin, folder))
        return NULL;
    const char *slash = strrchr(own->l_name, '/');
    return slash ? slash + 1 : own->l_name;
}

typedef struct build_id {
    const void *bytes;
    size_t size;
} build_id;

static size_t padded(size_t size, size_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

static bool find_in_notes(const char *notes, const ElfW(Phdr) * segment, build_id *found)
{
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
        ElfW(Nhdr) note;
        memcpy(&note, notes + at, sizeof note);
        size_t contents = padded(at + sizeof note + note.n_namesz, alignment);
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            !strcmp(notes + at + sizeof note, ELF_NOTE_GNU)) {
            *found = (build_id){notes + contents, note.n_descsz};
            return true;
        }
        at = padded(contents + note.n_descsz, alignment);
    }
    return false;
}

static bool holds_this_code(const struct dl_phdr_info *object)
{
    uintptr_t here = (uintptr_t)&anchor - object->dlpi_addr;
    for (int k = 0; k < object->dlpi_phnum; k++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[k];
        if (segment->p_type == PT_LOAD && here - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

static int visit_object(struct dl_phdr_info *object, size_t size, void *found)
{
    (void)size;
    if (!holds_this_code(object))
        return 0;
    for (int k = 0; k < object->dlpi_phnum; k++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[k];
        const char *notes = (const char *)(object->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_NOTE && find_in_notes(notes, segment, found))
            return 1;
    }
    return 0;
}

const void *os_own_build_id(size_t *size)
{
    build_id found = {0};
    dl_iterate_phdr(visit_object, &found);
    *size = found.size;
    return found.bytes;
}
