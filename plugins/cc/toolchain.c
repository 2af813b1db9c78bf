/* Runs the C compiler, in a private temporary folder. */
#include "toolchain.h"

#include <errno.h>
#include <string.h>

#include "tinct/os.h"

typedef struct build {
    tinct_arena *arena;
    const toolchain *tools;
    const tinct_text *source;
    const char *target, *folder;
    bool assembly;
    const char *input, *output; /* of the command in hand */
    tinct_text product;
} build;

toolchain default_toolchain(void)
{
    static const char *const compile[] = {"{compiler}",
                                          "-std=c11",
                                          "-O3",
                                          "-fPIC",
                                          "-fno-math-errno",
                                          "-fno-trapping-math",
#ifdef __x86_64__
                                          "-march={target}",
#endif
                                          "-c",
                                          "{input}",
                                          "-o",
                                          "{output}",
                                          NULL};
    static const char *const link[] = {"{compiler}", "-shared", "{input}", "-o",
                                       "{output}",   "-lm",     NULL};
    return (toolchain){"cc", compile, link};
}

static bool mentions(const char *const *command, const char *word)
{
    while (*command && !strstr(*command, word))
        command++;
    return *command != NULL;
}

void check_toolchain(tinct_arena *arena, const toolchain *tools)
{
    for (int k = 0; k < 2; k++) {
        const char *const *command = k ? tools->link : tools->compile;
        if (!mentions(command, "{input}") || !mentions(command, "{output}"))
            tinct_raise(arena, TINCT_ERROR_CONFIG,
                        "the cc setting \"%s\" must have both {input} and {output} in it",
                        k ? "link" : "compile");
    }
}

static char *substitute(const build *b, const char *argument)
{
    const char *const words[][2] = {{"{compiler}", b->tools->compiler},
                                    {"{input}", b->input},
                                    {"{output}", b->output},
                                    {"{target}", b->target}};
    tinct_text text = {.arena = b->arena};
    tinct_append(&text, "", 0);
    while (*argument) {
        size_t k = 0;
        while (k < TINCT_COUNT(words) && strncmp(argument, words[k][0], strlen(words[k][0])) != 0)
            k++;
        if (k < TINCT_COUNT(words)) {
            tinct_appendf(&text, "%s", words[k][1]);
            argument += strlen(words[k][0]);
        } else {
            tinct_append(&text, argument++, 1);
        }
    }
    return text.chars;
}

const char *identify_toolchain(tinct_arena *arena, const toolchain *tools)
{
    const build b = {.arena = arena, .tools = tools, .target = "", .input = "", .output = ""};
    tinct_text text = {.arena = arena};
    tinct_appendf(&text, "%s", tools->compiler);
    for (int k = 0; k < 2; k++) {
        const char *const *command = k ? tools->link : tools->compile;
        const char *program = os_find_program(arena, substitute(&b, *command));
        os_facts facts;
        if (program && !os_examine(OS_NO_FILE, program, true, &facts))
            tinct_appendf(&text, "\n%lld %lld", (long long)facts.size, (long long)facts.modified);
        for (; *command; command++)
            tinct_appendf(&text, " %zu:%s", strlen(*command), *command);
    }
    return text.chars;
}

static void write_source(const build *b, const char *path)
{
    os_file file;
    int failure = os_open(OS_NO_FILE, path, OS_CREATE, &file);
    if (!failure) {
        failure = os_write(file, b->source->chars, b->source->size);
        int closing = os_close(file);
        failure = failure ? failure : closing;
    }
    if (failure)
        tinct_raise(b->arena, TINCT_ERROR_IO, "cannot write %s: %s", path, strerror(failure));
}

/* Why the command failed, or NULL. If the host has hidden the status, only the output can tell. */
static const char *explain(const build *b, os_ending ending)
{
    if (ending.signal)
        return tinct_format(b->arena, "was ended by signal %d", ending.signal);
    if (ending.status)
        return tinct_format(b->arena, "failed with status %d", ending.status);
    return os_exists(b->output) ? NULL : "wrote no output";
}

/* Gives why the command failed, with what it said; or NULL. `extras` are further arguments. */
static const char *attempt(build *b, const char *const *command, const char *const *extras)
{
    TINCT_LIST(const char *) arguments = {0};
    do
        TINCT_PUSH(b->arena, arguments, substitute(b, *command));
    while (*++command);
    do
        TINCT_PUSH(b->arena, arguments, *extras);
    while (*extras++);

    const char *name = arguments.items[0];
    tinct_text said = {.arena = b->arena};
    os_command invocation = {os_find_program(b->arena, name), arguments.items, NULL, &said, &said};
    os_ending ending;
    int failure = invocation.program ? os_run(&invocation, &ending) : ENOENT;
    if (failure)
        tinct_raise(
            b->arena, TINCT_ERROR_UNAVAILABLE,
            "cannot run the C compiler \"%s\": %s; the cc setting \"compiler\" names another", name,
            strerror(failure));
    const char *cause = explain(b, ending);
    return cause ? tinct_format(b->arena, "the C compiler \"%s\" %s%s%s", name, cause,
                                said.size ? ":\n" : "", said.size ? said.chars : "")
                 : NULL;
}

/* Runs a command on what the last one wrote. `extra` is a further argument, or NULL. A vectoriser
 * now and then crashes on valid C, as GCC 12's does on a masked maximum of bytes. */
static void run(build *b, const char *const *command, const char *extra, const char *output)
{
    b->input = b->output;
    b->output = tinct_format(b->arena, "%s/%s", b->folder, output);
    const char *trouble = attempt(b, command, (const char *[]){extra, NULL});
    if (trouble && strstr(trouble, "bug report"))
        trouble = attempt(b, command, (const char *[]){"-O1", extra, NULL});
    if (trouble)
        tinct_raise(b->arena, TINCT_ERROR_COMPILE, "%s", trouble);
}

static void build_in_folder(void *data)
{
    build *b = data;
    b->output = tinct_format(b->arena, "%s/kernel.c", b->folder);
    write_source(b, b->output);
    if (b->assembly) {
        run(b, b->tools->compile, "-S", "kernel.s");
    } else {
        run(b, b->tools->compile, NULL, "kernel.o");
        run(b, b->tools->link, NULL, "kernel.so");
    }
    b->product.arena = b->arena;
    if (os_read_file(&b->product, b->output, SIZE_MAX, NULL) || !b->product.size)
        tinct_raise(b->arena, TINCT_ERROR_IO, "%s is empty or cannot be read", b->output);
}

tinct_text run_toolchain(const toolchain *tools, const tinct_text *source, const char *target,
                         bool assembly)
{
    tinct_arena *arena = source->arena;
    const char *folder;
    int failure = os_make_temporary_folder(arena, "tinct-cc", &folder);
    if (failure)
        tinct_raise(arena, TINCT_ERROR_IO, "cannot make a folder for the C compiler in %s: %s",
                    folder, strerror(failure));
    build b = {arena, tools, source, target, folder, .assembly = assembly};
    tinct_error error;
    tinct_status status = tinct_protect(arena, build_in_folder, &b, &error);
    os_remove_tree(folder);
    if (status)
        tinct_raise(arena, status, "%s", error.message);
    return b.product;
}
