/* No text of a user's reaches the C compiler except through these. */
#include "names.h"

#include <string.h>

#include "emit.h"

/* Keywords of C and C++, and the macros in lower case that compilers and libc define. */
static const char RESERVED[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await"
    " co_return co_yield compl complex concept const const_cast consteval constexpr constinit"
    " continue decltype default delete do double dynamic_cast else enum errno explicit export"
    " extern false float for friend goto i386 if imaginary inline int linux long math_errhandling"
    " mutable namespace new noexcept noreturn not not_eq nullptr operator or or_eq private"
    " protected public register reinterpret_cast requires restrict return short signed sizeof"
    " static static_assert static_cast stderr stdin stdout struct switch template this"
    " thread_local throw true try typedef typeid typename typeof union unix unsigned using virtual"
    " void volatile while xor xor_eq ";

static bool is_lower(char c)
{
    return c >= 'a' && c <= 'z';
}

static bool is_letter(char c)
{
    return is_lower(c) || (c >= 'A' && c <= 'Z');
}

/* Punctuation becomes "_", and a byte beyond ASCII its number. */
static const char *identifier(tinct_arena *arena, const char *wanted)
{
    tinct_text name = {.arena = arena};
    tinct_appendf(&name, "%s", is_letter(*wanted) ? "" : "n");
    for (const char *c = wanted; *c; c++) {
        if (is_letter(*c) || (*c >= '0' && *c <= '9'))
            tinct_append(&name, c, 1);
        else if (*c & 0x80)
            tinct_appendf(&name, "%02x", (unsigned char)*c);
        else if (*c != ']')
            tinct_append(&name, "_", 1);
    }
    return name.chars;
}

static bool is_taken(tinct_arena *arena, const name_scope *scope, const char *name)
{
    size_t length = strlen(name);
    bool like_macro = !is_lower(name[0]) && name[length - 1] != '_';
    for (const char *c = name; *c; c++)
        like_macro = like_macro && !is_lower(*c);
    /* Of single capitals, only complex.h's I is a macro. */
    if ((like_macro && (length > 1 || *name == 'I')) ||
        (length > 2 && !strcmp(name + length - 2, "_t")) ||
        strstr(RESERVED, tinct_format(arena, " %s ", name)))
        return true;
    for (uint32_t k = 0; k < scope->count; k++)
        if (!strcmp(scope->items[k], name))
            return true;
    return false;
}

const char *claim_name(tinct_arena *arena, name_scope *scope, const char *wanted)
{
    const char *base = identifier(arena, wanted);
    const char *name = is_taken(arena, scope, base) ? tinct_format(arena, "%s_", base) : base;
    for (int k = 2; is_taken(arena, scope, name); k++)
        name = tinct_format(arena, "%s_%d_", base, k);
    TINCT_PUSH(arena, *scope, name);
    return name;
}

const char *prefix_for(tinct_arena *arena, const char *name)
{
    static const char *const families[] = {"tk_", "TK_", "atomic_", "memory_order_", "omp_"};
    const char *prefix = tinct_format(arena, "%s_", identifier(arena, name));
    for (size_t k = 0; k < TINCT_COUNT(families); k++)
        if (!strncmp(prefix, families[k], strlen(families[k])))
            return tinct_format(arena, "n%s", prefix);
    return prefix;
}

/* An octal escape never swallows the character after it, and "?" could start a trigraph. */
const char *c_string(tinct_arena *arena, const char *text)
{
    tinct_text quoted = {.arena = arena};
    tinct_append(&quoted, "\"", 1);
    for (const char *c = text; *c; c++) {
        if (*c == '\n')
            tinct_append(&quoted, "\\n", 2);
        else if (strchr("\"\\?", *c))
            tinct_appendf(&quoted, "\\%c", *c);
        else if (*c >= ' ' && *c <= '~')
            tinct_append(&quoted, c, 1);
        else
            tinct_appendf(&quoted, "\\%03o", (unsigned char)*c);
    }
    tinct_append(&quoted, "\"", 1);
    return quoted.chars;
}

const char *claim_global(interface *api, const char *name)
{
    return claim_name(api->arena, &api->names, tinct_format(api->arena, "%s%s", api->prefix, name));
}

static const char *declare_struct(interface *api, const char *wanted, const char *body)
{
    for (uint32_t k = 0; k < api->bodies.count; k++)
        if (!strcmp(api->bodies.items[k], body))
            return api->type_names.items[k];
    const char *name = claim_global(api, wanted);
    TINCT_PUSH(api->arena, api->bodies, body);
    TINCT_PUSH(api->arena, api->type_names, name);
    tinct_appendf(&api->typedefs, "typedef struct %s {\n%s} %s;\n\n", name, body, name);
    return name;
}

static const char *declare_record(interface *api, const tinct_source_type *type)
{
    tinct_text body = {.arena = api->arena};
    name_scope members = {0};
    for (uint32_t k = 0; k < type->member_count; k++) {
        const tinct_source_type *member = &type->members[k];
        const char *wanted = member->member ? member->member : tinct_format(api->arena, "v%u", k);
        tinct_appendf(&body, "    %s %s;\n", declare_type(api, member),
                      claim_name(api->arena, &members, wanted));
    }
    return declare_struct(api, tinct_format(api->arena, "struct%u", api->bodies.count),
                          body.size ? body.chars : "    char unused;\n");
}

const char *declare_type(interface *api, const tinct_source_type *type)
{
    if (!type->scalar)
        return declare_record(api, type);
    const char *scalar = c_type(type->scalar == TINCT_F16 ? TINCT_U16 : type->scalar);
    if (!type->rank)
        return scalar;
    tinct_text name = {.arena = api->arena};
    tinct_text body = {.arena = api->arena};
    tinct_appendf(&name, "%s", tinct_type_name(type->scalar));
    tinct_appendf(&body, "    %s v", scalar);
    for (uint32_t axis = 0; axis < type->rank; axis++) {
        tinct_appendf(&name, "x%u", type->shape[axis]);
        tinct_appendf(&body, "[%u]", type->shape[axis]);
    }
    tinct_appendf(&body, ";%s\n", type->scalar == TINCT_F16 ? " /* the bits of f16 */" : "");
    return declare_struct(api, name.chars, body.chars);
}
