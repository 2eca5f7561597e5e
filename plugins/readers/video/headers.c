/* Tells which frame each packet holds, without decoding it. The order comes from the codec's own
 * headers, as the decoder's does: a container's times may be missing, or wrong after a copy. */
#include "video.h"

typedef enum frame_order {
    AS_STORED,
    B_FRAMES_FIRST, /* each is shown before the reference frame that it follows in the file */
    BY_PICTURE_COUNT,
} frame_order;

typedef struct codec_habits {
    enum AVCodecID id;
    frame_order order;
    bool is_parsed;
    bool has_empty_frames; /* a tiny packet may stand for a frame that is dropped, or held back */
} codec_habits;

enum { MAX_EMPTY_FRAME_BYTES = 19, NO_COUNT = INT_MIN };

/* The codecs that are known to put one frame in each packet. */
static const codec_habits *habits_of(enum AVCodecID id)
{
    static const codec_habits still_pictures = {AV_CODEC_ID_NONE, AS_STORED, false, false};
    static const codec_habits known[] = {
        {AV_CODEC_ID_H264, BY_PICTURE_COUNT, true, false},
        {AV_CODEC_ID_HEVC, BY_PICTURE_COUNT, true, false},
        {AV_CODEC_ID_MPEG1VIDEO, B_FRAMES_FIRST, true, false},
        {AV_CODEC_ID_MPEG2VIDEO, B_FRAMES_FIRST, true, false},
        {AV_CODEC_ID_MPEG4, B_FRAMES_FIRST, true, true},
        {AV_CODEC_ID_VP8, AS_STORED, true, false},
        {AV_CODEC_ID_VP9, AS_STORED, true, false},
        {AV_CODEC_ID_AV1, AS_STORED, true, false},
        {AV_CODEC_ID_FFV1, AS_STORED, false, false},
        {AV_CODEC_ID_THEORA, AS_STORED, false, false},
        {AV_CODEC_ID_H263, AS_STORED, false, true},
        {AV_CODEC_ID_FLV1, AS_STORED, false, true},
        {AV_CODEC_ID_MSMPEG4V2, AS_STORED, false, true},
        {AV_CODEC_ID_MSMPEG4V3, AS_STORED, false, true},
        {AV_CODEC_ID_WMV1, AS_STORED, false, true},
        {AV_CODEC_ID_WMV2, AS_STORED, false, true},
    };
    const AVCodecDescriptor *codec = avcodec_descriptor_get(id);

    for (size_t i = 0; i < FF_ARRAY_ELEMS(known); i++)
        if (known[i].id == id)
            return &known[i];
    return codec && codec->props & AV_CODEC_PROP_INTRA_ONLY ? &still_pictures : NULL;
}

rn_status open_headers(video *self, header_reader *headers)
{
    *headers = (header_reader){.habits = habits_of(self->codec->codec_id), .last_reference = NONE};
    self->is_surveyed = !headers->habits;
    self->may_skip = begin_numbering(&headers->numbering, self->codec);
    if (!headers->habits || !headers->habits->is_parsed)
        return RN_OK;
    NEED(self, (headers->parser = av_parser_init((int)self->codec->codec_id)) &&
                   (headers->context = avcodec_alloc_context3(NULL)) &&
                   avcodec_parameters_to_context(headers->context, self->codec) >= 0);
    headers->parser->flags |= PARSER_FLAG_COMPLETE_FRAMES;
    return RN_OK;
}

void close_headers(header_reader *headers)
{
    av_parser_close(headers->parser);
    avcodec_free_context(&headers->context);
}

/* VP8 and VP9 have frames that serve only as references. VP9 mostly packs those with a shown
 * frame, and then ends the packet with an index. */
static bool is_invisible(enum AVCodecID id, const AVPacket *packet)
{
    const int first = packet->data[0], last = packet->data[packet->size - 1];
    const int vp9_flags = (first & 0x30) == 0x30 ? first << 1 : first; /* profile 3 takes a bit */
    const int vp9_repeats_or_shows = 0x0a, vp9_index = 0xc0, vp8_shows = 0x10;

    if (id == AV_CODEC_ID_VP9)
        return !(vp9_flags & vp9_repeats_or_shows) && (last & 0xe0) != vp9_index;
    return id == AV_CODEC_ID_VP8 && !(first & vp8_shows);
}

/* Interlaced H.264 may spend a packet on each field. The frame belongs to the first. */
static bool is_second_field(header_reader *headers)
{
    const int parity = (int)headers->parser->picture_structure;
    const bool is_field =
        headers->habits->id == AV_CODEC_ID_H264 && parity != AV_PICTURE_STRUCTURE_FRAME;
    const bool is_second = is_field && headers->open_field && headers->open_field != parity;

    headers->open_field = is_field && !is_second ? parity : 0;
    return is_second;
}

/* A decoder may drop the frames that it holds back when their size changes. */
static bool changes_size(header_reader *headers)
{
    const AVCodecParserContext *parser = headers->parser;
    const bool changes =
        headers->width && (parser->width != headers->width || parser->height != headers->height);

    headers->width = parser->width;
    headers->height = parser->height;
    return changes;
}

static void parse(video *self, header_reader *headers, int number)
{
    AVCodecParserContext *parser = headers->parser;
    const frame_order order = headers->habits->order;
    entry *latest = &self->entries[number];
    uint8_t *unused;
    int unused_size;

    parser->output_picture_number = NO_COUNT;
    parser->pict_type = AV_PICTURE_TYPE_NONE;
    parser->key_frame = 0;
    av_parser_parse2(parser, headers->context, &unused, &unused_size, self->packet->data,
                     self->packet->size, AV_NOPTS_VALUE, AV_NOPTS_VALUE, -1);
    /* With intra refresh, containers mark P-frames from which the picture only starts to heal. */
    latest->is_key &=
        parser->pict_type == AV_PICTURE_TYPE_I && (order == B_FRAMES_FIRST || parser->key_frame);
    if (order == AS_STORED) {
        latest->is_shown &= !is_invisible(headers->habits->id, self->packet);
        return;
    }
    self->is_surveyed |= changes_size(headers);
    if (order == BY_PICTURE_COUNT) {
        latest->order = parser->output_picture_number;
        latest->is_second_field = latest->order != NO_COUNT && is_second_field(headers);
        latest->is_key &= !latest->is_second_field;
    } else if (parser->pict_type != AV_PICTURE_TYPE_B) {
        headers->last_reference = number;
    } else if (headers->last_reference != NONE) {
        self->entries[headers->last_reference].order = latest->order + 1;
    }
}

/* MPEG-4's decoder times B-frames by those that it met before, and drops some by their times.
 * Whether AV1's heeds an edit list depends on the version of FFmpeg. */
static bool is_up_to_decoder(const header_reader *headers, const AVPacket *packet)
{
    if (headers->habits->id == AV_CODEC_ID_MPEG4)
        return headers->parser->pict_type == AV_PICTURE_TYPE_B;
    return headers->habits->id == AV_CODEC_ID_AV1 && packet->flags & AV_PKT_FLAG_DISCARD;
}

/* Once parameter sets have come in the middle of a stream, a key packet needs its own. */
static bool lacks_parameter_sets(const video *self, header_reader *headers, int number)
{
    const bool has_sets = has_parameter_sets(self->codec, self->packet);

    headers->has_met_sets |= has_sets && number > 0;
    return headers->has_met_sets && self->entries[number].is_key && !has_sets;
}

rn_status read_header(video *self, header_reader *headers)
{
    const AVPacket *packet = self->packet;
    const int number = self->entry_count - 1;

    if (!headers->habits)
        return RN_OK;
    self->is_surveyed |=
        av_packet_get_side_data(packet, AV_PKT_DATA_PALETTE, NULL) ||
        av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, NULL) ||
        (headers->habits->has_empty_frames && packet->size <= MAX_EMPTY_FRAME_BYTES);
    self->entries[number].order = 2 * number;
    self->may_skip = self->may_skip && follows_numbering(&headers->numbering, packet,
                                                         &self->entries[number].is_skippable);
    if (!headers->parser)
        return RN_OK;
    parse(self, headers, number);
    self->is_surveyed |=
        is_up_to_decoder(headers, packet) || lacks_parameter_sets(self, headers, number);
    if (headers->habits->order != AS_STORED && self->entries[number].is_key && !self->first_key)
        NEED(self, self->first_key = av_packet_clone(packet));
    return RN_OK;
}

/* Packets that are hidden well inside the video mean an edit list that joins pieces of it. */
static bool is_spliced(const video *self)
{
    int first = 0, last = self->entry_count - 1;

    while (first < last && !self->entries[first].is_shown)
        first++;
    while (last > first && !self->entries[last].is_shown)
        last--;
    for (int i = first; i < last; i++)
        if (!self->entries[i].is_shown &&
            (self->entries[i].is_key || (i > first + MAX_REORDER && i < last - MAX_REORDER)))
            return true;
    return false;
}

static int by_order(const void *a, const void *b)
{
    const entry *one = *(entry *const *)a, *other = *(entry *const *)b;

    return FFDIFFSIGN(one->order, other->order);
}

static bool times_go_back(entry *const *group, int count)
{
    for (int i = 1; i < count; i++)
        if (group[i]->pts != AV_NOPTS_VALUE && group[i]->pts < group[i - 1]->pts)
            return true;
    return false;
}

/* Sorts the frames from one key packet up to the next. False if the headers give no order that a
 * decoder could follow, or if the container has an order of its own that differs. */
static bool sort_group(entry **group, int count)
{
    const bool container_reorders = times_go_back(group, count);

    qsort(group, (size_t)count, sizeof(entry *), by_order);
    for (int i = 0; i < count; i++)
        if (group[i]->order == NO_COUNT || (i > 0 && (group[i]->order == group[i - 1]->order ||
                                                      group[i] < group[i - 1] - 4 * MAX_REORDER)))
            return false;
    return !container_reorders || !times_go_back(group, count);
}

/* A video that was cut from another may start with frames that need what was cut off. The decoder
 * drops some of those, and is asked which. `sorted` starts with the frames shown before `key`. */
static rn_status drop_undecodable_start(video *self, entry **sorted, int key)
{
    bool needs_asking = key > 0;

    for (entry **leading = sorted; *leading != &self->entries[key]; leading++)
        needs_asking |= (*leading)->is_shown;
    if (!needs_asking)
        return RN_OK;
    pass start = begin_pass(self, 0);

    while (next_frame(self, &start, self->entry_count) && start.packet > key)
        if (*sorted == &self->entries[start.packet])
            sorted++;
        else
            break;
    self->is_surveyed = start.packet != key;
    for (; !self->is_surveyed && *sorted != &self->entries[key]; sorted++)
        (*sorted)->is_shown = false;
    end_pass(&start);
    return self->status;
}

static void number_frames(video *self, entry *const *sorted, int count)
{
    int key = 0;

    for (int i = 0; i < count; i++) {
        const int number = (int)(sorted[i] - self->entries);

        if (sorted[i]->is_key)
            key = number;
        /* If the container disagrees, a header may be damaged, and the decoder may drop frames. */
        self->may_skip &= i == 0 || sorted[i]->pts > sorted[i - 1]->pts;
        if (sorted[i]->is_shown) {
            sorted[i]->frame = self->frame_count;
            self->frames[self->frame_count++] = (location){.packet = number, .key = key};
        }
    }
}

/* The count of pictures starts again at 0 or goes on rising, unless streams were joined roughly. */
static bool goes_on(const entry *key, entry *const *group)
{
    return key->order == 0 || group[0]->order > group[-1]->order;
}

static rn_status locate_frames(video *self, entry **sorted, int first_key)
{
    int count = 0;

    for (int i = first_key, group = 0; i < self->entry_count; i++) {
        if (!self->entries[i].is_second_field)
            sorted[count++] = &self->entries[i];
        if (i + 1 == self->entry_count || self->entries[i + 1].is_key) {
            const entry *key = sorted[group];

            self->is_surveyed |= !sort_group(sorted + group, count - group) ||
                                 (group > 0 && !goes_on(key, sorted + group));
            group = count;
        }
    }
    if (!self->is_surveyed)
        RN_TRY(drop_undecodable_start(self, sorted, first_key));
    if (self->is_surveyed)
        return RN_OK;
    NEED(self, self->frames = av_malloc_array((size_t)count, sizeof(location)));
    number_frames(self, sorted, count);
    return RN_OK;
}

rn_status locate_frames_by_headers(video *self)
{
    int first_key = 0;

    while (first_key < self->entry_count && !self->entries[first_key].is_key)
        first_key++;
    self->is_surveyed = first_key == self->entry_count ||
                        (habits_of(self->codec->codec_id)->order != AS_STORED && is_spliced(self));
    if (self->is_surveyed)
        return RN_OK;
    entry **sorted = av_malloc_array((size_t)self->entry_count, sizeof(entry *));

    NEED(self, sorted);
    const rn_status status = locate_frames(self, sorted, first_key);

    av_free(sorted);
    return status;
}
