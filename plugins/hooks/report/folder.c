#include "folder.h"

#include "text.h"

#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The template's element for the data, which is empty there. */
#define DATA_TAG "<script id=\"data\" type=\"application/json\">"

enum { MAX_READ = 8 << 20, MAX_CONFIG_SHOWN = 100000, DIGITS = 7 };

extern const unsigned char page_template[]; /* made from page/ by the build */

typedef struct path {
    char text[PATH_MAX];
} path;

static path path_to(const rn_hook *hook, const char *name, const char *suffix)
{
    path full;

    snprintf(full.text, sizeof full.text, "%s/%s%s", hook->run->dir, name, suffix);
    return full;
}

/* With no '<' in it, nothing in the data can end its element. */
static int put_escaped(const char *text, size_t size, void *file)
{
    for (size_t i = 0; i < size; i++)
        if ((text[i] == '<' ? fputs("\\u003c", file) : putc_unlocked(text[i], file)) == EOF)
            return -1;
    return 0;
}

static bool put_page(FILE *file, const json_t *data)
{
    const char *head = (const char *)page_template;
    const char *tail = strstr(head, DATA_TAG) + strlen(DATA_TAG);
    const size_t flags = JSON_COMPACT | JSON_REAL_PRECISION(DIGITS);

    return fwrite(head, (size_t)(tail - head), 1, file) == 1 &&
           json_dump_callback(data, put_escaped, file, flags) == 0 && fputs(tail, file) != EOF;
}

/* There is no fsync: a page that a power cut spoils is made again from the checkpoint. */
int write_page(const rn_hook *hook, const json_t *data)
{
    const path page = path_to(hook, hook->name, ".html");
    const path partial = path_to(hook, hook->name, ".html.partial");
    FILE *file = fopen(partial.text, "we");

    if (!file)
        return errno;
    const bool is_whole = put_page(file, data);

    if (fclose(file) == 0 && is_whole && rename(partial.text, page.text) == 0)
        return 0;
    const int error = errno;

    unlink(partial.text);
    return error;
}

/* Up to `size` bytes, as a string. */
static char *read_part(FILE *file, size_t size)
{
    char *text = malloc(size + 1);

    if (text)
        text[fread(text, 1, size, file)] = '\0';
    return text;
}

static char *read_text(const rn_hook *hook, const char *name, const char *suffix)
{
    const path source = path_to(hook, name, suffix);
    FILE *file = fopen(source.text, "re");

    if (!file)
        return NULL;
    char *text = read_part(file, MAX_READ);

    fclose(file);
    return text;
}

json_t *read_page(const rn_hook *hook)
{
    char *text = read_text(hook, hook->name, ".html");
    const char *tag = text ? strstr(text, DATA_TAG) : NULL;
    json_t *data = tag ? json_loads(tag + strlen(DATA_TAG), JSON_DISABLE_EOF_CHECK, NULL) : NULL;

    free(text);
    return data;
}

json_t *read_config(const rn_hook *hook)
{
    char *text = read_text(hook, "config", ".ini");
    json_t *config = text ? clipped_text(text, MAX_CONFIG_SHOWN) : NULL;

    free(text);
    return config;
}

static json_t *read_header(const char *checkpoint)
{
    enum { MAX_HEADER = 100000000 }; /* the format's own limit */
    FILE *file = fopen(checkpoint, "re");
    uint64_t size;

    if (!file)
        return NULL;
    const bool has_size = fread(&size, sizeof size, 1, file) == 1 && le64toh(size) <= MAX_HEADER;
    char *text = has_size ? read_part(file, le64toh(size)) : NULL;
    json_t *header = json_loads(text, 0, NULL);

    free(text);
    fclose(file);
    return header;
}

json_t *read_scores(const rn_hook *hook, const char *name)
{
    const path checkpoint = path_to(hook, name, ".safetensors");
    json_t *header = read_header(checkpoint.text);
    const json_t *text =
        json_object_get(json_object_get(header, "__metadata__"), "runner.progress");
    json_t *progress = json_loads(json_string_value(text), 0, NULL);
    json_t *scores = json_pack(
        "{so sO sO}", "file", clipped_text(strrchr(checkpoint.text, '/') + 1, MAX_NAME), "step",
        json_object_get(progress, "iter"), "scores", json_object_get(progress, "scores"));

    json_decref(progress);
    json_decref(header);
    return scores;
}
