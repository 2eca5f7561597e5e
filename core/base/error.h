/* Failures travel up as statuses; the reason waits in a per-thread buffer, like errno. */
#ifndef RUNNER_ERROR_H
#define RUNNER_ERROR_H

#include <runner/plugin.h>

#include <errno.h>
#include <string.h>

enum { REASON_SIZE = 4096 };

/* This thread's, of REASON_SIZE bytes. */
char *reason_buffer(void);
/* A plugin that links this library has its own copy of it. It first passes the host's
 * `reason_buffer` to this, so that both write to one place. */
void share_reasons(char *(*host_buffer)(void));

void explain(const char *format, ...) RN_PRINTF(1);
void explain_further(const char *format, ...) RN_PRINTF(1);
void explain_context(const char *format, ...) RN_PRINTF(1);

/* Adds the nearest of `names` to the reason, and the list if it is short or nothing is near. */
void suggest(const char *wrong, const char *const *names, size_t count);

#define fail(...) (explain(__VA_ARGS__), RN_FAILED)
#define refuse(...) (explain(__VA_ARGS__), RN_INVALID)
#define fail_errno(doing, path) fail("cannot %s %s: %s", doing, path, strerror(errno))

#define TRY RN_TRY

/* As TRY, putting "context: " before the reason. */
#define TRY_IN(call, ...) \
    do { \
        const rn_status tried_in = (call); \
        if (tried_in != RN_OK) { \
            explain_context(__VA_ARGS__); \
            return tried_in; \
        } \
    } while (0)

#define NEED(allocation) \
    do { \
        if (!(allocation)) \
            return fail("out of memory"); \
    } while (0)

/* The plugin code that this thread is inside, for a crash handler to name. */
typedef struct activity {
    const char *volatile kind;
    const char *volatile name; /* NULL outside plugins */
    const char *volatile point;
} activity;

/* This thread's. A plugin that has called share_reasons gets the host's. */
activity *current_activity(void);

/* Brackets for a call into a plugin: they name it in a crash, and in a failure's reason. */
activity enter_plugin(const char *kind, const char *name, const char *point);
rn_status leave_plugin(activity outer, rn_status);

/* Whether the last failure was the machine's, and says nothing of the input. */
bool lacked_memory(void);

static inline const char *reason(void)
{
    return reason_buffer();
}

static inline void forget_reason(void)
{
    *reason_buffer() = '\0';
}

#endif
