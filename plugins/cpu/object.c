#include "object.h"

#include <errno.h>
#include <string.h>

#include "processor/processor.h"
#include "tinct/os.h"

enum { MAX_IMAGE = 1 << 30, MAX_ALIGNMENT = 4096 };

typedef struct loader {
    tinct_arena arena;
    const char *file;
    size_t file_size;
    const object_linker *linker;
    object *loaded;
    Elf64_Shdr *sections; /* with sh_addr set to the place in the image */
    uint32_t section_count;
    const Elf64_Sym *symbols;
    size_t symbol_count;
    stub *stubs; /* one for each symbol */
    char **addresses;
} loader;

static void require(loader *ld, bool holds)
{
    if (!holds)
        tinct_raise(&ld->arena, TINCT_ERROR_UNSUPPORTED, "the compiled code is damaged");
}

static const char *span(loader *ld, uint64_t offset, uint64_t size)
{
    require(ld, offset <= ld->file_size && size <= ld->file_size - offset);
    return ld->file + offset;
}

/* An aligned copy, with a zero after it. */
static void *copy_of(loader *ld, uint64_t offset, uint64_t size)
{
    return tinct_clone(&ld->arena, span(ld, offset, size), size, 1);
}

static const Elf64_Shdr *section(loader *ld, uint32_t index)
{
    require(ld, index < ld->section_count);
    return &ld->sections[index];
}

static const Elf64_Shdr *read_tables(loader *ld)
{
    const Elf64_Ehdr *header = copy_of(ld, 0, sizeof *header);
    require(ld, !memcmp(header->e_ident, ELFMAG, SELFMAG) && header->e_type == ET_REL &&
                    header->e_machine == ELF_MACHINE);
    ld->section_count = header->e_shnum;
    ld->sections = copy_of(ld, header->e_shoff, ld->section_count * sizeof(Elf64_Shdr));
    uint32_t index = 0;
    while (section(ld, index)->sh_type != SHT_SYMTAB)
        index++;
    const Elf64_Shdr *table = section(ld, index);
    ld->symbols = copy_of(ld, table->sh_offset, table->sh_size);
    ld->symbol_count = table->sh_size / sizeof(Elf64_Sym);
    return section(ld, table->sh_link);
}

static void map_sections(loader *ld)
{
    size_t size = (ld->symbol_count + 1) * sizeof(stub);
    for (Elf64_Shdr *s = ld->sections; s < ld->sections + ld->section_count; s++) {
        if (!(s->sh_flags & SHF_ALLOC))
            continue;
        require(ld, s->sh_addralign <= MAX_ALIGNMENT && s->sh_size < MAX_IMAGE && size < MAX_IMAGE);
        uint64_t alignment = s->sh_addralign ? s->sh_addralign : 1;
        s->sh_addr = (size + alignment - 1) / alignment * alignment;
        size = s->sh_addr + s->sh_size;
    }
    void *image = os_map(size, OS_PRIVATE);
    if (!image)
        tinct_raise(&ld->arena, TINCT_ERROR_MEMORY, "out of host memory");
    *ld->loaded = (object){image, size};
    ld->stubs = image;
    for (const Elf64_Shdr *s = ld->sections; s < ld->sections + ld->section_count; s++)
        if (s->sh_flags & SHF_ALLOC)
            memcpy(ld->loaded->image + s->sh_addr, span(ld, s->sh_offset, s->sh_size), s->sh_size);
}

static void resolve_symbols(loader *ld, const Elf64_Shdr *strings)
{
    const char *names = copy_of(ld, strings->sh_offset, strings->sh_size);
    ld->addresses = TINCT_NEW(&ld->arena, char *, ld->symbol_count);
    for (size_t k = 1; k < ld->symbol_count; k++) {
        const Elf64_Sym *symbol = &ld->symbols[k];
        require(ld, symbol->st_name <= strings->sh_size);
        const char *name = names + symbol->st_name;
        if (symbol->st_shndx == SHN_UNDEF) {
            ld->stubs[k] = stub_to(ld->linker->find(ld->linker->finder, name));
            ld->addresses[k] = (char *)&ld->stubs[k];
            if (!ld->stubs[k].address)
                tinct_raise(&ld->arena, TINCT_ERROR_UNSUPPORTED,
                            "the compiled code calls %s, which this system lacks", name);
        } else if (symbol->st_shndx < SHN_LORESERVE &&
                   section(ld, symbol->st_shndx)->sh_flags & SHF_ALLOC) {
            require(ld, symbol->st_value <= section(ld, symbol->st_shndx)->sh_size);
            ld->addresses[k] =
                ld->loaded->image + section(ld, symbol->st_shndx)->sh_addr + symbol->st_value;
            ld->stubs[k].address = ld->addresses[k];
            if (symbol->st_info == ELF64_ST_INFO(STB_GLOBAL, STT_FUNC))
                ld->linker->found(ld->linker->user, name, ld->addresses[k]);
        }
    }
}

static void relocate(loader *ld, const Elf64_Shdr *within, const Elf64_Rela *fix)
{
    size_t symbol = ELF64_R_SYM(fix->r_info);
    require(ld, symbol < ld->symbol_count && within->sh_size >= 4 &&
                    fix->r_offset <= within->sh_size - 4);
    relocation resolved = {ELF64_R_TYPE(fix->r_info),
                           ld->loaded->image + within->sh_addr + fix->r_offset,
                           (uintptr_t)ld->addresses[symbol] + (uint64_t)fix->r_addend,
                           (uintptr_t)&ld->stubs[symbol].address + (uint64_t)fix->r_addend};
    if (!apply_relocation(resolved))
        tinct_raise(
            &ld->arena, TINCT_ERROR_UNSUPPORTED,
            "the compiled code is damaged, or too large: a relocation of type %u cannot be made",
            resolved.type);
}

static void load(void *data)
{
    loader *ld = data;
    const Elf64_Shdr *strings = read_tables(ld);
    map_sections(ld);
    resolve_symbols(ld, strings);
    for (const Elf64_Shdr *s = ld->sections; s < ld->sections + ld->section_count; s++) {
        if (s->sh_type != SHT_RELA || !(section(ld, s->sh_info)->sh_flags & SHF_ALLOC))
            continue;
        const Elf64_Rela *fixes = copy_of(ld, s->sh_offset, s->sh_size);
        for (size_t k = 0; k < s->sh_size / sizeof *fixes; k++)
            relocate(ld, section(ld, s->sh_info), &fixes[k]);
    }
    int failure = os_make_executable(ld->loaded->image, ld->loaded->size);
    if (!failure)
        return;
    if (failure == ENOMEM)
        tinct_raise(&ld->arena, TINCT_ERROR_MEMORY, "out of host memory");
    tinct_raise(&ld->arena, TINCT_ERROR_UNSUPPORTED,
                "the system does not let this process run generated code");
}

tinct_status load_object(object *loaded, const void *file, size_t size, const object_linker *linker,
                         tinct_error *error)
{
    loader ld = {.file = file, .file_size = size, .linker = linker, .loaded = loaded};
    *loaded = (object){0};
    tinct_status status = tinct_protect(&ld.arena, load, &ld, error);
    tinct_arena_free(&ld.arena);
    if (status) {
        unload_object(loaded);
        *loaded = (object){0};
    }
    return status;
}

void unload_object(const object *loaded)
{
    os_unmap(loaded->image, loaded->size);
}
