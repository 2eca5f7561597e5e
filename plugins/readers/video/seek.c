/* Finds a frame whose packet is known.
 *
 * A frame is always decoded from the same key packet, by a new decoder. That holds when frames are
 * read in order too, where the old decoder could have gone on. So even a damaged frame depends on
 * the file alone, and not on what was read before. */
#include "video.h"

/* Stops at the first frame that is not before `index`, or at the last. */
static void advance(video *self, pass *pass, int index, int packet_limit)
{
    pass->answered = index;
    while (pass->reached < index && next_frame(self, pass, packet_limit))
        pass->reached = self->entries[pass->packet].frame;
}

/* A key packet may be falsely marked or damaged, and then does not decode by itself. */
static bool start_at(video *self, int key)
{
    pass fresh = begin_pass(self, key);

    if (key > 0) {
        advance(self, &fresh, self->entries[key].frame, key + 4 * MAX_REORDER);
        if (fresh.packet != key || fresh.frame->pict_type > AV_PICTURE_TYPE_I ||
            fresh.frame->decode_error_flags || fresh.frame->flags & AV_FRAME_FLAG_CORRUPT) {
            end_pass(&fresh);
            return false;
        }
    }
    adopt_pass(self, fresh);
    return true;
}

static bool can_go_on(const pass *pass, int key, int index)
{
    return pass->decoder && pass->start == key && pass->answered <= index;
}

static rn_status decode_from_key(video *self, int index)
{
    for (int key = self->frames[index].key;; key--) {
        if (key > 0 && !(self->entries[key].is_key && self->entries[key].is_shown))
            continue;
        if (can_go_on(&self->pass, key, index) || start_at(self, key))
            break;
        RN_TRY(self->status);
        self->entries[key].is_key = false;
    }
    advance(self, &self->pass, index, self->entry_count);
    return self->status;
}

/* How damage is patched over depends on every frame that went before, so none is then skipped. */
rn_status find_frame(video *self, int index)
{
    const pass *pass = &self->pass;

    RN_TRY(decode_from_key(self, index));
    if (!pass->has_skipped || (!pass->has_met_damage && pass->reached == index))
        return RN_OK;
    self->may_skip = false;
    end_pass(&self->pass);
    return decode_from_key(self, index);
}
