/* Where a job's messages go: to the program, and to the hooks, which hear even those that came
 * before they did. */
#ifndef RUNNER_MESSAGES_H
#define RUNNER_MESSAGES_H

#include "core/ranks/ranks.h"
#include "core/run/hook_table.h"

typedef struct message {
    int32_t level;
    const char *text;
} message;

typedef struct message_queue {
    pool memory;
    VECTOR(message) list;
} message_queue;

typedef struct messages {
    listener program; /* which hears the leading rank alone */
    const ranks *ranks;
    hook_table *hooks;        /* NULL until they exist */
    message_queue early;      /* what was said until then */
    message_queue for_leader; /* this rank's warnings, until requests are next merged */
    json_t *warnings;         /* a set, so that several ranks give each only once */
} messages;

/* For a listener whose context is the messages. */
void hear(void *messages, int32_t level, const char *text);
void pass_on_early_messages(messages *, hook_table *);
void empty_queue(message_queue *);
void messages_free(messages *);

#endif
