#include "page_file.h"

#include "folder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The template's element for the data, which is empty there. */
#define DATA_TAG "<script id=\"data\" type=\"application/json\">"

enum { DIGITS = 7 };

extern const unsigned char page_template[]; /* made from page/ by the build */

/* With no '<' in it, nothing in the data can end its element. */
static int put_escaped(const char *text, size_t size, void *file)
{
    for (size_t i = 0; i < size; i++)
        if ((text[i] == '<' ? fputs("\\u003c", file) : putc_unlocked(text[i], file)) == EOF)
            return -1;
    return 0;
}

static bool put_page(FILE *file, const void *data)
{
    const char *head = (const char *)page_template;
    const char *tail = strstr(head, DATA_TAG) + strlen(DATA_TAG);
    const size_t flags = JSON_COMPACT | JSON_REAL_PRECISION(DIGITS);

    return fwrite(head, (size_t)(tail - head), 1, file) == 1 &&
           json_dump_callback(data, put_escaped, file, flags) == 0 && fputs(tail, file) != EOF;
}

int write_page(const char *path, const json_t *data)
{
    return replace_file(path, put_page, data);
}

json_t *read_page(const char *path)
{
    char *text = read_text(path);
    const char *tag = text ? strstr(text, DATA_TAG) : NULL;
    json_t *data = tag ? json_loads(tag + strlen(DATA_TAG), JSON_DISABLE_EOF_CHECK, NULL) : NULL;

    free(text);
    return data;
}
