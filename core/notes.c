/* Turns a backend's report, which names instructions, into one that names source lines. */
#include <stdlib.h>
#include <string.h>

#include "core.h"

typedef struct note {
    const char *origin, *text;
    uint32_t count;
} note;

typedef struct translation {
    tinct_arena *arena;
    const tinct_ir *ir;
    const char *report;
    tinct_text out;
} translation;

/* A line is "TASK POSITION text". */
static note read_note(translation *t, const char *line, size_t size)
{
    char *copy = tinct_clone(t->arena, line, size, 1);
    char *text = copy;
    unsigned long task = strtoul(text, &text, 10);
    unsigned long at = strtoul(text, &text, 10);
    if (*text != ' ' || task >= t->ir->tasks.count || at >= t->ir->tasks.items[task].body.count)
        tinct_raise(t->arena, TINCT_ERROR_INTERNAL, "the backend's report has the line \"%s\"",
                    copy);
    const tinct_inst *body = t->ir->tasks.items[task].body.items;
    while (at && !body[at].origin) /* a pass made it, for the code before */
        at--;
    const char *origin = body[at].origin;
    return (note){origin ? origin : tinct_format(t->arena, "task %lu", task), text + 1, 1};
}

static void translate(void *data)
{
    translation *t = data;
    TINCT_LIST(note) notes = {0};
    for (const char *line = t->report; *line; line += *line == '\n') {
        size_t size = strcspn(line, "\n");
        note next = read_note(t, line, size);
        line += size;
        uint32_t k = 0;
        while (k < notes.count && (strcmp(notes.items[k].origin, next.origin) != 0 ||
                                   strcmp(notes.items[k].text, next.text) != 0))
            k++;
        if (k < notes.count)
            notes.items[k].count++;
        else
            TINCT_PUSH(t->arena, notes, next);
    }
    tinct_append(&t->out, "", 0);
    for (uint32_t k = 0; k < notes.count; k++) {
        const note *n = &notes.items[k];
        const char *times = n->count > 1 ? tinct_format(t->arena, " (%u times)", n->count) : "";
        tinct_appendf(&t->out, "%s: %s%s\n", n->origin, n->text, times);
    }
}

tinct_status notes_by_line(tinct_arena *scratch, const tinct_ir *ir, char **text)
{
    char *report = *text;
    translation t = {scratch, ir, report, {.arena = scratch}};
    *text = NULL;
    tinct_status status = attempt(scratch, translate, &t);
    free(report);
    return status ? status : hand_over(t.out.chars, text);
}
