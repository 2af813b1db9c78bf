/* An entry's file: a header, then the code. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

static const char MAGIC[8] = "tinct\0c1";

typedef struct entry_header {
    digest checksum; /* of all that follows it */
    char magic[sizeof MAGIC];
    digest key; /* so that a file under another's name is no hit */
    uint64_t code_size;
    int64_t created;
    char name[136], target[64];
} entry_header;

static digest checksum_of(const entry_header *header)
{
    return cache_digest_of(header->magic,
                           sizeof *header - sizeof header->checksum + header->code_size);
}

static bool same(digest a, digest b)
{
    return a.low == b.low && a.high == b.high;
}

/* Cuts a long label between characters. `to` is zeroed. */
static void copy_label(char *to, size_t room, const char *label)
{
    if (!label)
        return;
    size_t size = strnlen(label, room - 1);
    while (size && (label[size] & 0xc0) == 0x80)
        size--;
    memcpy(to, label, size);
}

span cache_pack_entry(tinct_arena *arena, digest key, const tinct_cache_job *job, span code)
{
    entry_header *header = tinct_alloc(arena, 1, sizeof *header + code.size);
    memcpy(header->magic, MAGIC, sizeof MAGIC);
    header->key = key;
    header->code_size = code.size;
    header->created = os_date();
    copy_label(header->name, sizeof header->name, job->request->name);
    copy_label(header->target, sizeof header->target, job->target);
    if (code.size)
        memcpy(header + 1, code.bytes, code.size);
    header->checksum = checksum_of(header);
    return (span){header, sizeof *header + code.size};
}

/* Opens an entry whose header agrees with its length, or gives OS_NO_FILE. */
static os_file open_entry(os_file folder, const char *name, entry_header *header)
{
    os_file file;
    uint64_t size;
    if (cache_open_file(folder, name, OS_READ, &file, &size))
        return OS_NO_FILE;
    if (os_read_start(file, header, sizeof *header) &&
        !memcmp(header->magic, MAGIC, sizeof MAGIC) && header->code_size == size - sizeof *header)
        return file;
    os_close(file);
    return OS_NO_FILE;
}

bool cache_read_entry(os_file folder, const file_name *name, digest key, span *code, void **memory)
{
    entry_header first;
    os_file file = open_entry(folder, name->chars, &first);
    if (file == OS_NO_FILE)
        return false;
    size_t size = sizeof first + first.code_size;
    entry_header *whole = malloc(size);
    bool sound = whole && os_read_start(file, whole, size) && whole->code_size == first.code_size &&
                 same(whole->key, key) && same(whole->checksum, checksum_of(whole));
    if (sound) {
        os_touch(file);
        *code = (span){whole + 1, whole->code_size};
        *memory = whole;
    } else {
        free(whole);
    }
    os_close(file);
    return sound;
}

void cache_describe_entry(tinct_arena *arena, os_file folder, tinct_store_entry *entry)
{
    entry_header header;
    os_file file = open_entry(folder, tinct_format(arena, "%s." ENTRY_FORM, entry->stem), &header);
    if (file == OS_NO_FILE)
        return;
    os_close(file);
    entry->name = tinct_clone(arena, header.name, sizeof header.name, 1);
    entry->target = tinct_clone(arena, header.target, sizeof header.target, 1);
    entry->created = header.created;
}
