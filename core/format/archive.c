/* Frames and checks the records of bundles and traces. */
#include "archive.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define XXH_NO_INLINE_HINTS 1 /* GCC at -Og cannot inline the streaming functions */
#define XXH_INLINE_ALL
#include <xxhash.h>

/* As in PNG, the odd bytes show a transfer that has treated the file as text. */
#define MAGIC "\x89Tinct\r\n\x1a\n"

/* What a record may list under "requires". A release adds a name when it writes something that an
 * earlier one would have to understand, and never removes one. */
static const char *const capabilities[] = {"dense", "sparse"};

typedef struct signature {
    char magic[sizeof MAGIC];
    char kind;
    uint32_t version;
} signature;

typedef struct record_head {
    uint64_t json_size, data_size;
    uint64_t body_checksum;
    uint64_t checksum; /* of the members above, seeded with the one before it */
} record_head;

_Static_assert(sizeof(signature) == 16 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "these structs are the file's own bytes");

static uint64_t checksum_head(const record_head *head, uint64_t chain)
{
    return XXH3_64bits_withSeed(head, offsetof(record_head, checksum), chain);
}

bool looks_like_archive(byte_span contents)
{
    return contents.size && *contents.bytes == *MAGIC;
}

/* Writing. */

archive_writer archive_start(FILE *file, archive_kind kind)
{
    signature start = {MAGIC, (char)kind, ARCHIVE_VERSION};
    fwrite(&start, sizeof start, 1, file);
    return (archive_writer){file, XXH3_64bits(&start, sizeof start)};
}

void archive_add(archive_writer *self, byte_span json, const byte_span *pieces, size_t count)
{
    record_head head = {.json_size = json.size};
    XXH3_state_t body;
    XXH3_INITSTATE(&body);
    XXH3_64bits_reset(&body);
    XXH3_64bits_update(&body, json.bytes, json.size);
    for (size_t k = 0; k < count; k++) {
        XXH3_64bits_update(&body, pieces[k].bytes, pieces[k].size);
        head.data_size += pieces[k].size;
    }
    head.body_checksum = XXH3_64bits_digest(&body);
    self->chain = head.checksum = checksum_head(&head, self->chain);
    fwrite(&head, sizeof head, 1, self->file);
    fwrite(json.bytes, 1, json.size, self->file);
    for (size_t k = 0; k < count; k++)
        if (pieces[k].size)
            fwrite(pieces[k].bytes, 1, pieces[k].size, self->file);
}

void archive_end(archive_writer *self)
{
    archive_add(self, (byte_span){"", 0}, NULL, 0);
}

/* Reading. */

static const char *kind_name(int kind)
{
    return kind == ARCHIVE_BUNDLE ? "bundle" : "trace";
}

static _Noreturn void refuse_short(tinct_arena *arena, byte_span contents)
{
    tinct_raise(arena, TINCT_ERROR_IO, "it is cut short after %" PRIu64 " bytes", contents.size);
}

static _Noreturn void refuse_damage(tinct_arena *arena, uint64_t at)
{
    tinct_raise(arena, TINCT_ERROR_IO,
                "it is damaged: the record at byte %" PRIu64 " fails its checksum", at);
}

static signature check_signature(tinct_arena *arena, byte_span contents, archive_kind kind)
{
    signature start = {MAGIC, (char)kind, 0};
    if (contents.size)
        memcpy(&start, contents.bytes, contents.size < sizeof start ? contents.size : sizeof start);
    if (memcmp(start.magic, MAGIC, strcspn(MAGIC, "\r")) != 0)
        tinct_raise(arena, TINCT_ERROR_IO, "it is not a Tinct %s", kind_name(kind));
    if (memcmp(start.magic, MAGIC, sizeof MAGIC) != 0)
        tinct_raise(arena, TINCT_ERROR_IO, "it is damaged, perhaps by being copied as text");
    if (start.kind != (char)kind && (start.kind == ARCHIVE_BUNDLE || start.kind == ARCHIVE_TRACE))
        tinct_raise(arena, TINCT_ERROR_IO, "it is a %s, not a %s", kind_name(start.kind),
                    kind_name(kind));
    if (contents.size < sizeof start)
        refuse_short(arena, contents);
    return start;
}

/* Moves `at` past each whole record but the last, empty one. Returns whether it found that. */
static bool check_records(tinct_arena *arena, byte_span contents, uint64_t chain, uint64_t *at)
{
    for (record_head head; contents.size - *at >= sizeof head; chain = head.checksum) {
        const char *body = contents.bytes + *at + sizeof head;
        uint64_t left = contents.size - *at - sizeof head;
        memcpy(&head, body - sizeof head, sizeof head);
        if (head.checksum != checksum_head(&head, chain))
            refuse_damage(arena, *at);
        if (head.json_size > left || head.data_size > left - head.json_size)
            return false;
        if (head.body_checksum != XXH3_64bits(body, head.json_size + head.data_size))
            refuse_damage(arena, *at);
        if (!head.json_size && left)
            tinct_raise(arena, TINCT_ERROR_IO, "it is damaged: %" PRIu64 " bytes follow its end",
                        left);
        if (!head.json_size)
            return true;
        *at += sizeof head + head.json_size + head.data_size;
    }
    return false;
}

byte_span archive_check(tinct_arena *arena, byte_span contents, archive_kind kind, bool unfinished)
{
    signature start = check_signature(arena, contents, kind);
    uint64_t end = sizeof start;
    if (!check_records(arena, contents, XXH3_64bits(&start, sizeof start), &end) && !unfinished)
        refuse_short(arena, contents);
    if (start.version > ARCHIVE_VERSION)
        tinct_raise(arena, TINCT_ERROR_UNSUPPORTED,
                    "it has format %u, and Tinct " TINCT_VERSION " reads up to format %d",
                    start.version, ARCHIVE_VERSION);
    return (byte_span){contents.bytes + sizeof start, end - sizeof start};
}

typedef struct visiting {
    tinct_arena *arena;
    archive_record record;
    void (*visit)(void *user, const archive_record *record);
    void *user;
} visiting;

static void visit_record(void *data)
{
    const visiting *job = data;
    if (!cJSON_IsObject(job->record.json))
        tinct_raise(job->arena, TINCT_ERROR_IO, "it is malformed: a record is no JSON object");
    JSON_EACH (name, job->arena, job->record.json, "requires")
        json_choice(job->arena, name, NULL, JSON_NAMES(capabilities));
    job->visit(job->user, &job->record);
}

void archive_visit(tinct_arena *arena, byte_span records,
                   void (*visit)(void *user, const archive_record *record), void *user)
{
    for (const char *at = records.bytes; at < records.bytes + records.size;) {
        record_head head;
        memcpy(&head, at, sizeof head);
        at += sizeof head;
        errno = 0; /* cJSON gives no cause */
        cJSON *json = cJSON_ParseWithLength(at, head.json_size);
        if (!json && errno == ENOMEM)
            tinct_raise_no_memory(arena);
        visiting job = {arena, {json, {at + head.json_size, head.data_size}}, visit, user};
        tinct_error error;
        tinct_status status = tinct_protect(arena, visit_record, &job, &error);
        cJSON_Delete(json);
        if (status)
            tinct_raise(arena, status, "%s", error.message);
        at += head.json_size + head.data_size;
    }
}
