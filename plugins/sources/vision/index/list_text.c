#include "list_text.h"

#include "core/base/files.h"

#include <iconv.h>
#include <stdlib.h>

enum { MOST_GROWTH = 3 /* from a byte to UTF-8 */ };

/* A byte-order mark knows better than the key, which may be meant for another list. */
static const char *encoding_of(const char *bytes, const char *chosen)
{
    if (after_prefix(bytes, "\xff\xfe") || after_prefix(bytes, "\xfe\xff"))
        return "UTF-16";
    return after_prefix(bytes, "\xef\xbb\xbf") ? "" : chosen;
}

static int line_at(const char *text, const char *end)
{
    int line = 1;

    for (; text < end; text++)
        line += *text == '\n';
    return line;
}

static rn_status decode(pool *pool, const char *path, const char *encoding, char **text,
                        size_t *size)
{
    size_t room = MOST_GROWTH * *size;
    char *from = *text, *to = *text = NEW(pool, room + 1, char);

    NEED(to);
    iconv_t converter = iconv_open("UTF-8", encoding);

    if ((intptr_t)converter == -1)
        return refuse("data.encoding: '%s' is not among those of `iconv --list`", encoding);
    const bool is_whole = iconv(converter, &from, size, &to, &room) != (size_t)-1;

    iconv_close(converter);
    *size = (size_t)(to - *text);
    return is_whole ? RN_OK
                    : fail("%s:%d: the text is not in %s: set data.encoding", path,
                           line_at(*text, to), encoding);
}

static rn_status read_decoded(pool *pool, const location *location, char **text)
{
    size_t size;

    TRY(read_file(pool, location->path, MAX_LIST_BYTES, text, &size));
    const char *encoding = encoding_of(*text, location->readers->settings->index.encoding);

    if (after_prefix(*text, "PK\3\4") || after_prefix(*text, "\xd0\xcf\x11\xe0"))
        return fail("%s is a workbook or an archive: save the sheet as CSV, or unpack it",
                    location->path);
    if (*encoding)
        TRY(decode(pool, location->path, encoding, text, &size));
    if (strlen(*text) < size)
        return fail("%s:%d: expected text, not a NUL byte; for UTF-16 without its mark, set "
                    "data.encoding = utf-16le",
                    location->path, line_at(*text, *text + strlen(*text)));
    if (after_prefix(*text, "\xef\xbb\xbf"))
        *text += 3;
    return RN_OK;
}

/* The bracket that it opens with, if it is JSON and not a path such as "[old] 1.jpg"; or NUL. */
static char json_opening(const char *text)
{
    static const char spaces[] = " \t\r\n";
    const char *first = text + strspn(text, spaces);

    if (*first != '[' && *first != '{')
        return '\0';
    const char second = first[1 + strspn(first + 1, spaces)];

    return (char)(second == '"' || (*first == '[' && second == '{') ? *first : '\0');
}

rn_status read_list(pool *pool, const location *location, list_text *list)
{
    const bool is_hmdb = !location->is_literal && is_hmdb_list(location->path);
    draft converted;
    char *text;

    TRY(read_decoded(pool, location, &text));
    *list = (list_text){.text = text,
                        .folder = is_pipe(location->path) ? "." : parent_of(pool, location->path)};
    NEED(list->folder);
    const char opening = json_opening(text);

    if (!is_hmdb && !opening)
        return RN_OK;
    NEED(draft_open(&converted));
    const rn_status outcome = is_hmdb ? convert_hmdb(converted.out, pool, location->path)
                              : opening == '['
                                  ? convert_json_array(converted.out, location->path, text)
                                  : convert_json_lines(converted.out, location->path, text);

    list->lines_added = 1;
    NEED(list->text = draft_close(&converted, pool));
    return outcome;
}
