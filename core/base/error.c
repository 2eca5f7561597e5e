#include "core/base/error.h"

#include "core/base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

enum { LONGEST_COMPARED = 64, SHORT_LIST = 16, LONGEST_LIST = 80 };

/* The reason comes first, so that its address leads to the rest. */
typedef struct thread_state {
    char reason[REASON_SIZE];
    activity activity;
} thread_state;

static _Thread_local thread_state own_state;

static char *(*_Atomic hosts_buffer)(void);

char *reason_buffer(void)
{
    return hosts_buffer ? hosts_buffer() : own_state.reason;
}

activity *current_activity(void)
{
    return &((thread_state *)(void *)reason_buffer())->activity;
}

void share_reasons(char *(*host_buffer)(void))
{
    if (host_buffer != reason_buffer)
        hosts_buffer = host_buffer;
}

void explain(const char *format, ...)
{
    char text[REASON_SIZE]; /* an argument may be the old reason */
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(reason_buffer(), text, strlen(text) + 1);
}

void explain_further(const char *format, ...)
{
    const size_t used = strlen(reason_buffer());
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(reason_buffer() + used, REASON_SIZE - used, format, arguments);
    va_end(arguments);
}

/* A reason that grows too long loses its middle: its start says where, and its end says what. */
void explain_context(const char *format, ...)
{
    enum { KEPT = REASON_SIZE / 2 - sizeof "..." };
    char whole[2 * REASON_SIZE + 1];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(whole, REASON_SIZE, format, arguments);
    va_end(arguments);
    const char *end = stpcpy(stpcpy(whole + strlen(whole), ": "), reason_buffer());

    if (end - whole < REASON_SIZE)
        explain("%s", whole);
    else
        explain("%.*s...%s", KEPT, whole, end - KEPT);
}

activity enter_plugin(const char *kind, const char *name, const char *point)
{
    activity *now = current_activity();
    const activity outer = *now;

    *now = (activity){kind, name, point};
    forget_reason();
    return outer;
}

rn_status leave_plugin(activity outer, rn_status status)
{
    activity *now = current_activity();

    if (status != RN_OK) {
        if (!*reason())
            explain("it returned the status %d and gave no reason", status);
        explain_context("%s '%s' at %s", now->kind, now->name, now->point);
    }
    *now = outer;
    return status == RN_OK || status == RN_INVALID ? status : RN_FAILED;
}

/* Edits from one name to the other, where swapping two neighbours counts as one. */
static size_t distance(const char *a, const char *b)
{
    const size_t rows = strnlen(a, LONGEST_COMPARED), columns = strnlen(b, LONGEST_COMPARED);
    size_t edits[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1] = {{0}};

    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;

            if (i > 0 && j > 0) {
                const bool same = tolower((uint8_t)a[i - 1]) == tolower((uint8_t)b[j - 1]);

                best = MIN(edits[i - 1][j - 1] + !same, MIN(edits[i - 1][j], edits[i][j - 1]) + 1);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    return edits[rows][columns];
}

void suggest(const char *wrong, const char *const *names, size_t count)
{
    const char *nearest = NULL;
    size_t least = strlen(wrong) / 2 + 1;

    for (size_t i = 0; i < count; i++) {
        const size_t edits = distance(wrong, names[i]);

        if (edits < least) {
            least = edits;
            nearest = names[i];
        }
    }
    if (nearest)
        explain_further("; did you mean '%s'?", nearest);
    if (count == 0 || (nearest && count > SHORT_LIST))
        return;
    for (size_t i = 0; i < MIN(count, LONGEST_LIST); i++)
        explain_further("%s%s", i ? ", " : " (valid: ", names[i]);
    explain_further("%s)", count > LONGEST_LIST ? ", ..." : "");
}

bool lacked_memory(void)
{
    return has_suffix(reason(), "out of memory") || has_suffix(reason(), strerror(ENOMEM));
}
