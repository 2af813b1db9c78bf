/* The cache's dealings with the file system. No descriptor stays open between calls. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "internal.h"

/* Closes what another user could have changed. */
static int check_private(os_file *file, bool must_be_regular, os_facts *facts)
{
    if (!os_examine_file(*file, facts) && facts->is_private &&
        (facts->is_regular || !must_be_regular))
        return 0;
    os_close(*file);
    *file = OS_NO_FILE;
    return EPERM;
}

static int open_directory(os_file base, const char *path, os_file *directory)
{
    int failure = os_open(base, path, OS_LIST, directory);
    if (failure == ENOENT) {
        os_make_folders(base, path);
        failure = os_open(base, path, OS_LIST, directory);
    }
    return failure ? failure : check_private(directory, false, &(os_facts){0});
}

int cache_open_folder(const tinct_cache *cache, os_file *folder)
{
    os_file root;
    *folder = OS_NO_FILE;
    int failure = open_directory(OS_NO_FILE, cache->settings.directory, &root);
    if (failure)
        return failure;
    failure = open_directory(root, cache->backend, folder);
    os_close(root);
    return failure;
}

int cache_open_file(os_file folder, const char *name, os_access access, os_file *file,
                    uint64_t *size)
{
    os_facts facts = {0};
    int failure = os_open(folder, name, access, file);
    failure = failure ? failure : check_private(file, true, &facts);
    *size = facts.size;
    return failure;
}

/* There is no fsync: what a power cut leaves of an entry fails its checksum. */
int cache_publish(os_file folder, const file_name *name, span contents)
{
    file_name temporary;
    /* A thread's stack tells it from the others in its process. */
    const int64_t unique[] = {os_process_id(), (intptr_t)&temporary, os_date()};
    (void)snprintf(temporary.chars, sizeof temporary.chars, "%.*s.%016" PRIx64 ".tmp", STEM_LENGTH,
                   name->chars, cache_digest_of(unique, sizeof unique).low);
    os_file file;
    int failure = cache_open_file(folder, temporary.chars, OS_CREATE, &file, &(uint64_t){0});
    if (failure)
        return failure;
    failure = os_write(file, contents.bytes, contents.size);
    int closing = os_close(file);
    if (!failure)
        failure = closing ? closing : os_rename(folder, temporary.chars, name->chars);
    if (failure)
        os_remove(folder, temporary.chars);
    return failure;
}
