/* What can be told from a module's file. Loading it would run its code, which may crash or hang. */
#include "core/modules/module.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_TABLE_BYTES = 1 << 26 };

#define READ_AT(file, at, object) \
    (pread(file, &(object), sizeof(object), (off_t)(at)) == (ssize_t)sizeof(object))

static rn_status check_segments(int file, uint64_t size)
{
    ElfW(Ehdr) header = {0};
    ElfW(Phdr) segment;
    const bool is_whole = READ_AT(file, 0, header);

    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return refuse("not an ELF shared object");
    if (!is_whole)
        return refuse("the file is truncated");
    if (header.e_phentsize != sizeof segment)
        return refuse("built for another kind of processor");
    for (size_t i = 0; i < header.e_phnum; i++)
        if (!READ_AT(file, header.e_phoff + i * sizeof segment, segment) ||
            (segment.p_type == PT_LOAD && segment.p_offset + segment.p_filesz > size))
            return refuse("the file is truncated");
    return RN_OK;
}

rn_status check_elf(const char *path, uint64_t size)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return refuse("%s", strerror(errno));
    const rn_status status = check_segments(file, size);

    close(file);
    return status;
}

static bool read_section(int file, const ElfW(Ehdr) * header, size_t number, ElfW(Shdr) * section)
{
    return number < header->e_shnum &&
           READ_AT(file, header->e_shoff + number * sizeof *section, *section);
}

/* Its bytes and a NUL, or NULL. */
static void *read_contents(pool *scratch, int file, const ElfW(Shdr) * section)
{
    char *contents =
        section->sh_size < MAX_TABLE_BYTES ? NEW(scratch, section->sh_size + 1, char) : NULL;

    return contents && pread(file, contents, section->sh_size, (off_t)section->sh_offset) ==
                           (ssize_t)section->sh_size
               ? contents
               : NULL;
}

static uint32_t kind_at(int file, const ElfW(Ehdr) * header, const ElfW(Sym) * symbol)
{
    ElfW(Shdr) section;
    rn_descriptor about;

    return read_section(file, header, symbol->st_shndx, &section) &&
                   section.sh_type == SHT_PROGBITS &&
                   READ_AT(file, section.sh_offset + symbol->st_value - section.sh_addr, about) &&
                   about.magic == RN_ABI_MAGIC
               ? about.kind
               : 0;
}

static rn_status find_plugins(pool *pool, struct pool *scratch, int file, exported_plugins *found)
{
    ElfW(Shdr) table = {0}, strings;
    ElfW(Ehdr) header;

    if (!READ_AT(file, 0, header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return RN_OK;
    for (size_t i = 0; table.sh_type != SHT_DYNSYM; i++)
        if (!read_section(file, &header, i, &table))
            return RN_OK;
    if (!read_section(file, &header, table.sh_link, &strings))
        return RN_OK;
    const ElfW(Sym) *symbols = read_contents(scratch, file, &table);
    const char *names = read_contents(scratch, file, &strings);

    for (size_t i = 0; symbols && names && i < table.sh_size / sizeof *symbols; i++) {
        const char *rest =
            after_prefix(names + MIN(symbols[i].st_name, strings.sh_size), PLUGIN_SYMBOL);
        exported_plugin plugin = {.kind = rest ? kind_at(file, &header, &symbols[i]) : 0};

        if (!plugin.kind || (*rest && (*rest != '_' || !is_plugin_name(rest + 1))))
            continue;
        if (*rest)
            NEED(plugin.member = pool_format(pool, "%s", rest + 1));
        APPEND(pool, *found, plugin);
    }
    return RN_OK;
}

static int by_member(const void *a, const void *b)
{
    const char *one = ((const exported_plugin *)a)->member;
    const char *other = ((const exported_plugin *)b)->member;

    return strcmp(one ? one : "", other ? other : "");
}

rn_status peek_plugins(pool *pool, const char *path, exported_plugins *found)
{
    const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct pool scratch = {0};

    *found = (exported_plugins){0};
    const rn_status status = file < 0 ? RN_OK : find_plugins(pool, &scratch, file, found);

    pool_free(&scratch);
    if (file >= 0)
        close(file);
    TRY(status);
    if (!found->count)
        APPEND(pool, *found, (exported_plugin){0});
    qsort(found->items, found->count, sizeof *found->items, by_member);
    return RN_OK;
}
