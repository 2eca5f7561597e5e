/* What can be told from a module's file. Loading it would run its code, which may crash or hang. */
#include "core/modules/module.h"

#include <fcntl.h>
#include <link.h>
#include <unistd.h>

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

static bool find_symbol(int file, const ElfW(Ehdr) * header, ElfW(Sym) * symbol)
{
    static const char wanted[] = "rn_plugin";
    ElfW(Shdr) table = {0}, names;
    char name[sizeof wanted];

    for (size_t i = 0; table.sh_type != SHT_DYNSYM; i++)
        if (!read_section(file, header, i, &table))
            return false;
    if (!read_section(file, header, table.sh_link, &names))
        return false;
    for (size_t at = 0; at < table.sh_size && READ_AT(file, table.sh_offset + at, *symbol);
         at += sizeof *symbol)
        if (READ_AT(file, names.sh_offset + symbol->st_name, name) &&
            memcmp(name, wanted, sizeof name) == 0)
            return true;
    return false;
}

static bool read_descriptor(int file, rn_descriptor *about)
{
    ElfW(Ehdr) header;
    ElfW(Shdr) section;
    ElfW(Sym) symbol;

    return READ_AT(file, 0, header) && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
           find_symbol(file, &header, &symbol) &&
           read_section(file, &header, symbol.st_shndx, &section) &&
           section.sh_type == SHT_PROGBITS &&
           READ_AT(file, section.sh_offset + symbol.st_value - section.sh_addr, *about);
}

uint32_t peek_module_kind(const char *path)
{
    const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    rn_descriptor about;

    if (file < 0)
        return 0;
    const bool is_module = read_descriptor(file, &about) && about.magic == RN_ABI_MAGIC;

    close(file);
    return is_module ? about.kind : 0;
}
