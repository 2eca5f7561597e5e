/* What a run says of itself before its first step. */
#include "core/run/run.h"

#include <inttypes.h>

enum { CLASSES_NAMED = 20, LONGEST_NAME = 60 };

static void write_classes(const run *self, const int64_t *counts, FILE *out)
{
    const int64_t classes = self->classes.count;
    int64_t fewest = INT64_MAX, most = 0;

    fprintf(out, "%" PRId64 " classes:", classes);
    for (int64_t i = 0; i < classes; i++) {
        fewest = MIN(fewest, counts[i]);
        most = MAX(most, counts[i]);
        if (i < CLASSES_NAMED)
            fprintf(out, "%s %.*s (%" PRId64 ")", i ? "," : "", LONGEST_NAME,
                    self->classes.items[i], counts[i]);
    }
    if (classes > CLASSES_NAMED)
        fprintf(out, " and %" PRId64 " more, from %" PRId64 " to %" PRId64 " samples each",
                classes - CLASSES_NAMED, fewest, most);
}

static rn_status announce_data(run *self)
{
    const listener *listener = &self->config.listener;
    const int64_t *samples = self->info.samples;
    int64_t *counts = NEW(&self->config.pool, self->classes.count, int64_t);
    const char *classes;
    draft draft;

    NEED(counts && draft_open(&draft));
    EACH(record, self->data[RN_TRAIN].records)
        counts[record->label]++;
    write_classes(self, counts, draft.out);
    NEED(classes = draft_close(&draft, &self->config.pool));
    tell(listener, RN_INFO, "%s", classes);
    tell(listener, RN_INFO, "%" PRId64 " samples to train on, and %" PRId64 " to validate on",
         samples[RN_TRAIN], samples[RN_VAL]);
    if (self->data[RN_VAL].also_trained)
        tell(listener, RN_WARNING,
             "%" PRId64 " of the validation samples are training samples too, so the scores will "
             "be too good; data.holdout sets samples aside",
             self->data[RN_VAL].also_trained);
    return RN_OK;
}

rn_status announce_run(run *self)
{
    const rn_layout *layout = &self->ranks.layout;
    const listener *listener = &self->config.listener;

    TRY(announce_data(self));
    tell(listener, RN_INFO, "training in %s on %s", self->info.dir,
         self->network.backend.description);
    if (layout->world.size > 1)
        tell(listener, RN_INFO, "%d ranks: %d data x %d pipeline x %d tensor", layout->world.size,
             layout->data.size / layout->grid_size, layout->stages, layout->grid_size);
    json_t *versions = as_note(plugin_versions(self), 0);

    NEED(versions);
    tell(listener, RN_DETAIL, "versions: %s", json_string_value(versions));
    json_decref(versions);
    return RN_OK;
}
