/* Threads that share out an audit's tasks. */
#include "core/cli/audit/audit.h"

#include "core/base/machine.h"

#include <pthread.h>

enum { WIDEST_BAR = 40 };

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

static void draw_bar(const shift *shift, size_t done)
{
    char line[128], bar[WIDEST_BAR + 1] = "";
    const int used = snprintf(line, sizeof line, "%s %zu/%zu", shift->title, done, shift->count);
    const int width = MIN(WIDEST_BAR, terminal_columns() - used - 4);

    for (int i = 0; i < width; i++)
        bar[i] = (size_t)(i + 1) * shift->count <= (size_t)width * done ? '#' : '.';
    snprintf(line + used, sizeof line - (size_t)used, " [%s]", bar);
    if (width > 0)
        show_message(NULL, RN_PROGRESS, line);
}

static void *work(void *context)
{
    thread *self = context;
    worker *worker = &self->worker;
    shift *shift = self->shift;
    double drawn = -SECONDS_BETWEEN_BARS;

    worker->canvas.budget = worker->audit->readers.budget;
    for (size_t position; !shift->failed && (position = shift->next++) < shift->count;) {
        if (worker->shown.number == 0 && seconds_now() >= drawn + SECONDS_BETWEEN_BARS) {
            draw_bar(shift, position);
            drawn = seconds_now();
        }
        if (shift->task(&worker->shown, position, shift->context) != RN_OK &&
            !atomic_exchange(&shift->failed, true))
            snprintf(shift->reason, sizeof shift->reason, "%s", reason());
    }
    clip_close(&worker->clip);
    pool_free(&worker->pixels);
    canvas_free(&worker->canvas);
    return NULL;
}

rn_status in_parallel(rn_audit *shown, const char *title, rn_task *task, size_t count,
                      void *context)
{
    audit *self = (audit *)shown;
    shift shift = {.title = title, .task = task, .context = context, .count = count};
    thread *threads = NEW(&self->config.pool, shown->workers, thread);
    size_t started = 1;

    NEED(threads);
    for (size_t i = 0; i < shown->workers; i++)
        threads[i] = (thread){
            .shift = &shift,
            .worker = {.shown.number = i, .audit = self, .canvas = canvas_for(&self->config.data)}};
    /* This thread is the first, and does the work of any that cannot be started. */
    while (started < shown->workers &&
           pthread_create(&threads[started].handle, NULL, work, &threads[started]) == 0)
        started++;
    work(threads);
    while (--started)
        pthread_join(threads[started].handle, NULL);
    clear_progress();
    return shift.failed ? fail("%s", shift.reason) : RN_OK;
}
