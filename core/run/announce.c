/* What a run says of itself before its first step. */
#include "core/run/run.h"

rn_status announce_run(run *self)
{
    const rn_layout *layout = &self->ranks.layout;
    const listener *listener = &self->config.listener;

    TRY(self->source.calls->announce(&self->source));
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
