#include "history.h"

#include "text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_UNREADABLE = 100 };

/* "correct" is top1 over again. */
static bool is_score(const rn_scalar *scalar)
{
    return scalar->phase == RN_VAL && (scalar->better == RN_GREATER || scalar->better == RN_LESS) &&
           strcmp(scalar->name, "correct") != 0;
}

rn_status history_open(rn_hook *hook, history *self)
{
    const rn_tensor floats = rn_vector(NULL, RN_F32, MAX_WAITING);
    const rn_scalar *scalar;

    self->curves[LOSS] = (curve){.name = "train/loss"};
    self->curves[RATE] = (curve){.name = "train/lr"};
    for (int64_t i = 0; self->score_count < MAX_SCORES && (scalar = rn_scalar_at(hook, i)); i++) {
        curve *next = &self->curves[FIRST_SCORE + self->score_count];

        if (is_score(scalar) && snprintf(next->name, sizeof next->name, "val/%s", scalar->name) <
                                    (int)sizeof next->name)
            self->scores[self->score_count++] = scalar;
    }
    self->notes = json_pack("{s{} s{}}", "skipped", "unreadable");
    return rn_new_tensor(hook, &floats, &self->waiting);
}

void history_close(history *self)
{
    json_decref(self->notes);
    free(self->kept_notes);
}

static rn_status collect_losses(rn_hook *hook, history *self)
{
    const rn_tensor filled = rn_slice(self->waiting, 0, self->waiting_count);
    float losses[MAX_WAITING];

    RN_TRY(rn_read(hook, &filled, losses));
    for (int64_t i = 0; i < self->waiting_count; i++)
        curve_add(&self->curves[LOSS], self->waiting_since[i], losses[i]);
    self->waiting_count = 0;
    return RN_OK;
}

rn_status history_add_step(rn_hook *hook, history *self, const rn_step *step, moment now)
{
    const rn_tensor slot = rn_slice(self->waiting, self->waiting_count, 1);

    RN_TRY(rn_copy(hook, &slot, step->loss));
    curve_add(&self->curves[RATE], now, step->lr);
    self->waiting_since[self->waiting_count++] = now;
    return self->waiting_count == MAX_WAITING ? collect_losses(hook, self) : RN_OK;
}

void history_add_scores(history *self, const rn_step *step, moment now)
{
    for (int i = 0; i < self->score_count; i++)
        if (self->scores[i]->iter == step->iter)
            curve_add(&self->curves[FIRST_SCORE + i], now, self->scores[i]->value);
}

static void add_unreadable(history *self, const char *clipped)
{
    json_t *known = json_object_get(self->notes, "unreadable");

    if (json_object_size(known) < MAX_UNREADABLE)
        json_object_set_new(known, clipped, json_true());
}

void history_add_unreadable(history *self, const char *message)
{
    json_t *text = clipped_text(message, MAX_LINE);

    add_unreadable(self, json_string_value(text));
    json_decref(text);
}

rn_status history_share_unreadable(rn_hook *hook, history *self)
{
    char *mine = NULL;
    size_t mine_size = 0;
    FILE *stream = open_memstream(&mine, &mine_size);
    const char *message;
    const json_t *unused;
    uint64_t size;
    void *all;

    if (!stream)
        return rn_fail(hook, "out of memory");
    json_object_foreach(json_object_get(self->notes, "unreadable"), message, unused)
        fprintf(stream, "%s%c", message, '\0');
    const rn_status status = fclose(stream) == 0
                                 ? rn_gather(hook, "data", mine, mine_size, &all, &size)
                                 : rn_fail(hook, "out of memory");

    free(mine);
    for (uint64_t at = 0; status == RN_OK && at < size; at += strlen(message) + 1)
        add_unreadable(self, message = (const char *)all + at);
    return status;
}

rn_status history_settle(rn_hook *hook, history *self)
{
    const rn_scalar *scalar;

    for (int64_t i = 0; (scalar = rn_scalar_at(hook, i)); i++)
        if (scalar->phase <= RN_VAL && scalar->iter >= 0 && strcmp(scalar->name, "skipped") == 0)
            json_object_set_new(json_object_get(self->notes, "skipped"),
                                scalar->phase == RN_TRAIN ? "train" : "val",
                                json_real(scalar->value));
    return collect_losses(hook, self);
}

rn_status history_keep(rn_hook *hook, history *self)
{
    RN_TRY(history_settle(hook, self));
    for (int i = 0; i < FIRST_SCORE + self->score_count; i++)
        RN_TRY(curve_keep(hook, &self->curves[i]));
    char *text = json_dumps(self->notes, JSON_COMPACT);

    if (!text)
        return RN_OK; /* older notes are better than no checkpoint */
    const rn_tensor bytes = rn_vector(text, RN_U8, (int64_t)strlen(text));

    free(self->kept_notes);
    self->kept_notes = text;
    return rn_keep(hook, "notes", &bytes);
}

rn_status history_restore(rn_hook *hook, history *self)
{
    const rn_tensor *saved = rn_saved(hook, "notes");
    json_t *notes = saved && saved->device == RN_HOST
                        ? json_loadb(saved->data, (size_t)rn_elements(saved), 0, NULL)
                        : NULL;

    json_object_update_new(self->notes, notes);
    for (int i = 0; i < FIRST_SCORE + self->score_count; i++)
        RN_TRY(curve_restore(hook, &self->curves[i]));
    return RN_OK;
}

json_t *history_curves(const history *self)
{
    json_t *curves = json_object();

    for (int i = 0; i < FIRST_SCORE + self->score_count; i++)
        json_object_set_new(curves, self->curves[i].name, curve_as_json(&self->curves[i]));
    return curves;
}
