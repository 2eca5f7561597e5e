/* Threads that share out an audit's tasks. */
#include "audit.h"

#include "core/base/machine.h"

#include <pthread.h>

static const double SECONDS_BETWEEN_BARS = 0.1;

typedef struct shift {
    const char *title;
    rn_task *task;
    void *context;
    size_t count;
    atomic_size_t next;
    atomic_bool failed;
    char reason[REASON_SIZE];
} shift;

typedef struct thread {
    pthread_t handle;
    shift *shift;
    worker worker;
} thread;

static void *work(void *context)
{
    thread *self = context;
    worker *worker = &self->worker;
    shift *shift = self->shift;
    double drawn = seconds_now();

    worker->canvas.budget = worker->audit->vision->readers.budget;
    for (size_t position; !shift->failed && (position = shift->next++) < shift->count;) {
        if (worker->public.number == 0 && seconds_now() >= drawn + SECONDS_BETWEEN_BARS) {
            worker->audit->request->show_progress(shift->title, position, shift->count);
            drawn = seconds_now();
        }
        if (shift->task(&worker->public, position, shift->context) != RN_OK &&
            !atomic_exchange(&shift->failed, true))
            snprintf(shift->reason, sizeof shift->reason, "%s", reason());
    }
    clip_close(&worker->clip);
    pool_free(&worker->pixels);
    canvas_free(&worker->canvas);
    return NULL;
}

rn_status in_parallel(rn_audit *public, const char *title, rn_task *task, size_t count,
                      void *context)
{
    audit *self = (audit *)public;
    shift shift = {.title = title, .task = task, .context = context, .count = count};
    thread *threads = NEW(self->pool, public->workers, thread);
    size_t started = 1;

    NEED(threads);
    for (size_t i = 0; i < public->workers; i++)
        threads[i] = (thread){.shift = &shift,
                              .worker = {.public.number = i,
                                         .audit = self,
                                         .canvas = canvas_for(&self->vision->settings)}};
    self->request->show_progress(title, 0, count);
    /* This thread is the first, and does the work of any that cannot be started. */
    while (started < public->workers &&
           pthread_create(&threads[started].handle, NULL, work, &threads[started]) == 0)
        started++;
    work(threads);
    while (--started)
        pthread_join(threads[started].handle, NULL);
    self->request->show_progress(NULL, count, count);
    return shift.failed ? fail("%s", shift.reason) : RN_OK;
}
