/* Each window speaks for the moments that are nearer to its middle than to any other window's. It
 * is settled once the next has come, since its neighbours may outvote it.
 *
 * A window across a change shows two things, so the model often does not know it. An event is
 * therefore known if a part of its windows are, and is listed either way. */
#include "core/cli/predict/events.h"

enum { NO_CLASS = -1, NO_WINDOW = -2 };

static const double ROUNDING = 1e-6, LEAST_KNOWN = 0.25;

static rn_status mark_background(event_finder *self, const char *name)
{
    const rn_run_info *run = self->printer.run;

    for (int64_t class = 0; class < run->classes; class ++)
        if (same(run->class_names[class], name)) {
            self->is_background[class] = true;
            return RN_OK;
        }
    explain("--background: the model has no class '%s'", name);
    suggest(name, run->class_names, (size_t)run->classes);
    return RN_INVALID;
}

rn_status event_finder_open(event_finder *self, const printer *printer)
{
    const int64_t classes = printer->run->classes;
    const int64_t tracks = printer->run->task == RN_MULTI_LABEL ? classes : 1;

    *self = (event_finder){printer_for(printer->line, printer->run), .track_count = tracks};
    NEED(self->tracks = NEW(&self->memory, tracks, track));
    for (verdict *one = self->verdicts; one < self->verdicts + COUNT(self->verdicts); one++)
        NEED((one->scores = NEW(&self->memory, classes, double)) &&
             (one->choices = NEW(&self->memory, tracks, int64_t)));
    NEED(self->is_background = NEW(&self->memory, classes, bool));
    EACH(name, printer->line->backgrounds)
        TRY(mark_background(self, *name));
    return RN_OK;
}

void event_finder_close(event_finder *self)
{
    printer_close(&self->printer);
    pool_free(&self->memory);
}

static double score_for(const verdict *verdict, int64_t class)
{
    return class == NO_CLASS ? -1 : verdict->scores[class];
}

/* A choice that neither neighbour shares is a flicker, if they agree. If windows overlap so far
 * that a true event would show in two, it is one even between two other events. */
static int64_t outvote(const verdict *verdict, int64_t before, int64_t own, int64_t after,
                       bool overlaps)
{
    if (own == before || own == after)
        return own;
    if (before == after)
        return before == NO_WINDOW ? own : before;
    if (!overlaps)
        return own;
    if (before == NO_WINDOW || after == NO_WINDOW)
        return MAX(before, after);
    return score_for(verdict, before) >= score_for(verdict, after) ? before : after;
}

static event *event_of(const event_finder *self, const track *track)
{
    return &self->waiting.items[track->event - self->printed];
}

static rn_status switch_track(event_finder *self, track *track, int64_t class)
{
    if (track->class >= 0) {
        event_of(self, track)->time.end = self->boundary;
        event_of(self, track)->is_over = true;
    }
    *track = (struct track){class, self->printed + self->waiting.count};
    if (class >= 0)
        APPEND(&self->memory, self->waiting, (event){{self->boundary, 0}, .class = class});
    return RN_OK;
}

static void print_finished(event_finder *self)
{
    event *waiting = self->waiting.items;
    size_t count = 0;

    for (; count < self->waiting.count && waiting[count].is_over; count++) {
        const event *event = &waiting[count];

        if (self->is_background[event->class])
            continue;
        const rn_prediction mean = {self->printer.run->class_names[event->class], event->class,
                                    event->score_sum / (double)event->windows};
        const bool is_known = (double)event->known_windows >= LEAST_KNOWN * (double)event->windows;
        json_t *fields = self->printer.columns ? json_pack("{sb}", "known", is_known) : NULL;

        print_event(&self->printer,
                    &(answer){self->path, &event->time, &mean, 1, .given = 1, .fields = fields});
        json_decref(fields);
    }
    self->printed += count;
    self->waiting.count -= count;
    if (count)
        memmove(waiting, waiting + count, self->waiting.count * sizeof *waiting);
}

static double middle_of(stretch window)
{
    return (window.start + window.end) / 2;
}

/* `next` is NULL after the video's last window. */
static rn_status settle(event_finder *self, const verdict *own, const verdict *next)
{
    for (int64_t t = 0; t < self->track_count; t++) {
        track *track = &self->tracks[t];
        const int64_t class = outvote(own, track->class, own->choices[t],
                                      next ? next->choices[t] : NO_WINDOW, self->overlaps);

        if (class != track->class)
            TRY(switch_track(self, track, class));
        if (class >= 0 && class == own->choices[t]) {
            event_of(self, track)->score_sum += own->scores[class];
            event_of(self, track)->windows++;
            event_of(self, track)->known_windows += !own->is_unknown;
        }
    }
    self->boundary =
        next ? (middle_of(own->window) + middle_of(next->window)) / 2 : own->window.end;
    return RN_OK;
}

static void start_video(event_finder *self, const answer *first)
{
    if (!self->path) {
        if (json_object_get(first->fields, "known"))
            self->printer.columns = json_pack("{sb}", "known", true);
        print_event_heading(&self->printer);
    }
    self->path = first->path;
    self->boundary = 0;
    for (int64_t t = 0; t < self->track_count; t++)
        self->tracks[t].class = NO_WINDOW;
}

static verdict *latest_verdict(event_finder *self)
{
    return &self->verdicts[(self->windows + 1) % 2];
}

rn_status add_window(event_finder *self, const answer *answer)
{
    const verdict *previous = latest_verdict(self);
    verdict *fresh = &self->verdicts[self->windows++ % 2];

    *fresh = (verdict){*answer->window, is_unknown(answer), fresh->scores, fresh->choices};
    for (int64_t t = 0; t < self->track_count; t++)
        fresh->choices[t] = NO_CLASS;
    for (int64_t rank = 0; rank < answer->count; rank++) {
        const rn_prediction *one = &answer->top[rank];

        fresh->scores[one->index] = one->score;
        if (rank < answer->given && one->score >= self->printer.line->min_score)
            fresh->choices[self->track_count > 1 ? one->index : 0] = one->index;
    }
    if (self->windows == 1) {
        start_video(self, answer);
        return RN_OK;
    }
    if (self->windows == 2) /* the last window, which may overlap more, does not tell */
        self->overlaps = fresh->window.start <= middle_of(previous->window) + ROUNDING;
    TRY(settle(self, previous, fresh));
    print_finished(self);
    return RN_OK;
}

rn_status end_video(event_finder *self)
{
    if (!self->windows)
        return RN_OK;
    TRY(settle(self, latest_verdict(self), NULL));
    for (int64_t t = 0; t < self->track_count; t++)
        TRY(switch_track(self, &self->tracks[t], NO_WINDOW));
    print_finished(self);
    self->windows = 0;
    return RN_OK;
}
