/* For LD_PRELOAD: an inih whose lines have 200 bytes whatever the program sets, as upstream's. */
#include <dlfcn.h>
#include <ini.h>
#include <stdio.h>

static ini_reader program_reader;

static char *read_short_line(char *buffer, int room, void *stream)
{
    return program_reader(buffer, room < 200 ? room : 200, stream);
}

int ini_parse_stream(ini_reader reader, void *stream, ini_handler handler, void *user)
{
    int (*real)(ini_reader, void *, ini_handler, void *);

    *(void **)&real = dlsym(RTLD_NEXT, "ini_parse_stream");
    fputs("short lines\n", stderr);
    program_reader = reader;
    return real(read_short_line, stream, handler, user);
}
