/* Asks a plugin the same questions again: in another order, and on several threads at once. */
#include "core/cli/plugin/check/rig.h"

#include <pthread.h>

enum { THREADS = 3, ROUNDS = 8 };

typedef struct asker {
    const questions *questions;
    const uint64_t *first_answers;
    int number;
    pthread_t thread;
    char fault[REASON_SIZE];
} asker;

static rn_status ask_in_order(const questions *self, uint64_t **answers)
{
    NEED(*answers = NEW(&self->rig->config.pool, self->count, uint64_t));
    for (int64_t i = 0; i < self->count; i++)
        TRY(self->ask(self, i, 0, &(*answers)[i]));
    return RN_OK;
}

static rn_status ask_again(const questions *self, const uint64_t *first_answers, int round)
{
    const rn_random order = rn_random_for(0, "order", round, 0);

    for (int64_t i = 0; i < self->count; i++) {
        const int64_t question = rn_shuffled(order, i, self->count);
        uint64_t answer;

        TRY(self->ask(self, question, round, &answer));
        if (answer != first_answers[question])
            return fail("it gave another answer to the same call; let nothing that changes, in "
                        "rn_state or elsewhere, decide it");
    }
    return RN_OK;
}

rn_status check_alike_again(const questions *self)
{
    uint64_t *answers;

    TRY(ask_in_order(self, &answers));
    return ask_again(self, answers, 1);
}

static void *ask_on_thread(void *context)
{
    asker *self = context;

    for (int round = 1; round <= ROUNDS && !*self->fault; round++)
        if (ask_again(self->questions, self->first_answers, self->number * ROUNDS + round) != RN_OK)
            snprintf(self->fault, sizeof self->fault, "%s", reason());
    return NULL;
}

rn_status check_alike_on_threads(const questions *self)
{
    static asker askers[THREADS];
    uint64_t *answers;
    int started = 0;

    TRY(ask_in_order(self, &answers));
    for (; started < THREADS; started++) {
        askers[started] = (asker){.questions = self, .first_answers = answers, .number = started};
        if (pthread_create(&askers[started].thread, NULL, ask_on_thread, &askers[started]) != 0)
            break;
    }
    for (int i = 0; i < started; i++)
        pthread_join(askers[i].thread, NULL);
    for (int i = 0; i < started; i++)
        if (*askers[i].fault)
            return fail("%s", askers[i].fault);
    return started == THREADS ? RN_OK : fail("cannot start a thread");
}
