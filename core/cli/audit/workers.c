#include "core/cli/audit/audit.h"

#include "core/base/machine.h"

#include <pthread.h>

enum { WIDEST_BAR = 40 };

static const double SECONDS_BETWEEN_BARS = 0.1;

typedef struct shift {
    const char *title;
    task *task;
    void *context;
    size_t count;
    atomic_size_t next;
    atomic_bool failed;
    char reason[REASON_SIZE];
} shift;

typedef struct thread {
    pthread_t handle;
    shift *shift;
    worker *worker;
    bool draws;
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
    const thread *self = context;
    shift *shift = self->shift;
    double drawn = -SECONDS_BETWEEN_BARS;

    for (size_t position; !shift->failed && (position = shift->next++) < shift->count;) {
        if (self->draws && seconds_now() >= drawn + SECONDS_BETWEEN_BARS) {
            draw_bar(shift, position);
            drawn = seconds_now();
        }
        if (shift->task(self->worker, position, shift->context) != RN_OK &&
            !atomic_exchange(&shift->failed, true))
            snprintf(shift->reason, sizeof shift->reason, "%s", reason());
        pool_free(&self->worker->scratch);
    }
    canvas_free(&self->worker->canvas);
    return NULL;
}

rn_status in_parallel(audit *audit, const char *title, task *task, size_t count, void *context,
                      crew *crew)
{
    const config *config = &audit->config;
    const int64_t asked = config->data.workers ? config->data.workers : config->run.threads;
    const size_t wanted = (size_t)(asked ? asked : usable_processors());
    shift shift = {.title = title, .task = task, .context = context, .count = count};
    thread *threads = NEW(audit->pool, wanted, thread);

    NEED(threads && (crew->items = NEW(audit->pool, wanted, worker)));
    /* This thread is the first, and does the work of any that cannot be started. */
    for (crew->count = 0; crew->count < wanted; crew->count++) {
        thread *next = &threads[crew->count];

        *next = (thread){
            .shift = &shift, .worker = &crew->items[crew->count], .draws = next == threads};
        *next->worker = (worker){.audit = audit, .canvas = canvas_for(&config->data)};
        if (next > threads && pthread_create(&next->handle, NULL, work, next) != 0)
            break;
    }
    work(threads);
    for (size_t i = 1; i < crew->count; i++)
        pthread_join(threads[i].handle, NULL);
    clear_progress();
    return shift.failed ? fail("%s", shift.reason) : RN_OK;
}
