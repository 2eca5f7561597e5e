/* An input is keys of [data], one a line, then a training list, and perhaps a validation list. They
 * are opened as a run opens them. A training list in UTF-16 must give the same samples. */
#include "fuzz.h"

#include "plugins/sources/vision/index/targets.h"

#include <iconv.h>
#include <math.h>
#include <stdlib.h>

#define LIST_KEYS \
    "task, classes, holdout, frames, on_error, target_mean, target_std, root, encoding, " \
    "path_column, label_column, target_columns, tag_separator, label_pattern, split_column, " \
    "split_names, time_columns, group_column, group_pattern, split_copies, layout, " \
    "verbatim_labels"

enum { MOST_NUMBERED_CLASSES = 1000 };

static const config *known;

static void write_samples(void)
{
    static const char *const pictures[] = {
        "a.png",     "b.png",     "c.png",           "d.png",           "caf\xc3\xa9.png",
        "cat/1.png", "cat/2.png", "dog/1.png",       "dog/3.png",       "images/0007.png",
        "run/1.png", "run/2.png", "images/e_g1.png", "images/f_g1.png", "images/g_g2.png",
    };
    static const char *const videos[] = {"v.mp4", "w_000001_000003.mp4", "jump/x.avi", "sit/y.avi"};
    char content[64];

    for (const char **folder = (const char *[]){"cat", "dog", "images", "run", "jump", "sit", NULL};
         *folder; folder++)
        MUST(make_folders(*folder));
    for (size_t i = 0; i < COUNT(pictures); i++) {
        /* Those of one name are copies. */
        snprintf(content, sizeof content, "\x89PNG\r\n\x1a\n%s", last_component(pictures[i]));
        put_file(pictures[i], text_input(content));
    }
    for (size_t i = 0; i < COUNT(videos); i++)
        put_file(videos[i], text_input(videos[i]));
}

static void prepare(void)
{
    static const char *const seeds[][3] = {
        /* Splits and groups */
        {"", "file,label,split\na.png,x,train\nb.png,y,train\nc.png,x,val\nd.png,,test\n"},
        {"", "id\tclass\tis_valid\na\tx\tFalse\n7\ty\tFalse\nc\tx\tTrue\n"},
        {"split_names=0,1,2\nsplit_column=fold\npath_column=2\nlabel_column=3",
         "fold;p;l\n0;a.png;x\n0;b.png;y\n1;c.png;y\n2;d.png;x\n"},
        {"holdout=0.5\ngroup_column=patient",
         "file,label,patient\na.png,x,p\nb.png,y,p\nc.png,x,q\nd.png,y,q\n"},
        {"holdout=0.5\ngroup_pattern=on\nroot=images",
         "e_g1.png x\nf_g1.png y\ng_g2.png x\n0007.png y\n"},
        {"holdout=0.3\nsplit_copies=yes\nlabel_pattern=on", "cat/1.png\ncat/2.png\ndog/1.png\n"},
        /* Classes */
        {"", "file,crack,rust\na.png,0,1\nb.png,1,0\n", "file,rust,crack\nc.png,no,yes\n"},
        {"", "cat/1.png 1\ncat/2.png 1\ndog/3.png 2\n", "dog/1.png 2\n"},
        {"classes=x,y\non_error=skip", "a.png,0\nb.png,1\nc.png,NA\nlost.png,1\n", "d.png y\n"},
        {"layout=literal\nverbatim_labels=yes", "path,label\na.png,x;y\nb.png,0.5\n"},
        {"", "a.png\tn01\t0\t32\t44\t62\nb.png\tn02\t1\t2\t3\t4\n"},
        /* Tags */
        {"holdout=0.5", "file,tags\na.png,x|y\nb.png,\nc.png,y\nd.png,x\n"},
        {"", "file,tags\na.png,\"['x', 'y']\"\nb.png,[]\n", "file,x,y\nc.png,\xe2\x9c\x93,\n"},
        {"", "[{\"file\": \"a.png\", \"tags\": [\"x\", \"y\"]},\n"
             "{\"file\": \"b.png\", \"tags\": {\"choices\": [\"x\"]}}]"},
        {"", "file,x,y,z\na.png,1,1,0\nb.png,0,0,0\n", "a.png,x\na.png,y\n"},
        {"", "a.png,x\na.png,y\nb.png,x\n"},
        {"task=multi_label", "file,tag1,tag2\na.png,x,y\nb.png,y,\n", "c.png,x y\n"},
        {"task=multi_label\ntag_separator=+", "a.png,x+y\nb.png,z\n"},
        {"task=multi_label\ntarget_columns=cracked", "file,site,cracked\na.png,n,1\nb.png,s,0\n"},
        {"task=multi_label\nlabel_column=folder", "cat/1.png\ndog/1.png\ndog/3.png\n"},
        {"task=multi_label\nclasses=x,y,z", "a.png 0 2\nb.png 1\nc.png\n"},
        /* Numbers */
        {"holdout=0.4", "file,length,wear\na.png,12.5,0.3\nb.png,14.1,5e-2\nc.png,-1.5,0.5\n"},
        {"", "file;price\na.png;1.234,5 \xe2\x82\xac\nb.png;0,5 \xe2\x82\xac\n"},
        {"on_error=skip", "file,mass\na.png,42.7 mm\nb.png,1'234.5 mm\n",
         "file,mass\nc.png,1 mm\n"},
        {"task=regression\nclasses=u,v\ntarget_mean=1\ntarget_std=2,3", "a.png 1 2\nb.png 3 4\n",
         "c.png,\"[1.5, 2]\"\n"},
        {"task=regression\ntarget_columns=age", "file,id,age\na.png,1,\"1,234,567\"\nb.png,2,7\n"},
        /* Encodings */
        {"encoding=windows-1252", "caf\xe9.png,th\xe9\na.png,x\n"},
        {"encoding=cp932", "a.png,\x94\x4c\nb.png,\x8c\xa2\n"},
        {"", "cafe\xcc\x81.png,the\xcc\x81\na.png,th\xc3\xa9\nb.png,x\n"},
        /* Clips */
        {"frames=2", "run 2 fast\nv.mp4 slow\n"},
        {"frames=2", "jump/x.avi 1\nsit/y.avi 2\n", "sit/y.avi\n"},
        {"frames=2", "v.mp4 1 5 7\njump/x.avi 5\n"},
        {"frames=2",
         "label,youtube_id,time_start,time_end,split\nx,v,1,2.5,train\ny,w,1,3,train\n"},
        {"frames=2\nholdout=0.5\ntime_columns=from,to",
         "path,from,to,label\nv.mp4,0:01.5,0:00:02,x\nv.mp4,3,4,y\njump/x.avi,0,1,x\nsit/"
         "y.avi,0,1,y\n"},
        {"frames=2", "path,start_frame,end_frame,label\nv.mp4,0,9,x\nrun,0,1,y\n"},
    };
    readers *all = lasting_readers("[data]\nclip_readers =\n");
    config *plugins = all->source->owner;

    MUST(load_all_readers(all));
    known = plugins;
    write_samples();
    for (size_t i = 0; i < COUNT(seeds); i++)
        add_seed(text_input(pool_format(&plugins->pool, "%s" NEXT_PART "%s" NEXT_PART "%s",
                                        seeds[i][0], seeds[i][1], seeds[i][2] ? seeds[i][2] : "")));
    add_bad_seed(text_input("group_column=g" NEXT_PART "file,label,g\na.png,x,1\nb.png,y,\n"),
                 "train:3: expected a group");
}

static rn_status read_keys(pool *pool, char *text, bool has_val, name_list *overrides)
{
    APPEND(pool, *overrides, "data.train=train");
    APPEND(pool, *overrides, has_val ? "data.val=val" : "data.val=");
    for (char *line; (line = next_line(&text));) {
        const char *key = strsep(&line, "=");

        if (!line || position_in(LIST_KEYS, key) < 0)
            continue;
        /* The C library takes any amount of time and memory for a regular expression. */
        const char *value = !has_suffix(key, "_pattern") ? line
                            : after_prefix(key, "label") ? "^[a-z]+"
                                                         : "_g([0-9]+)|^[0-9]";

        APPEND(pool, *overrides, pool_format(pool, "data.%s=%s", key, value));
        NEED(LAST(*overrides));
    }
    return RN_OK;
}

static void check_sample(const rn_source *source, const dataset *data, const record *sample)
{
    const excerpt *part = sample->excerpt;

    CHECK(!part || (part->start >= 0 && part->start <= part->end && isfinite(part->end)));
    if (source->task == RN_SINGLE_LABEL) {
        CHECK(sample->label >= 0 && sample->label < source->classes.count);
        return;
    }
    const target *target = target_of(data, sample);

    CHECK(source->task == RN_MULTI_LABEL || target->count == source->classes.count);
    for (int32_t i = 0; i < target->count; i++)
        if (source->task == RN_MULTI_LABEL)
            CHECK(target->tags[i] > (i ? target->tags[i - 1] : -1) &&
                  target->tags[i] < source->classes.count);
        else
            CHECK(isfinite((float)target->numbers[i]) && isfinite(source->target_mean[i]) &&
                  isfinite(source->target_std[i]) && source->target_std[i] > 0);
}

static void check_splits(const rn_source *source)
{
    const vision *self = source->state;
    const dataset *train = &self->splits[RN_TRAIN], *val = &self->splits[RN_VAL];
    const bool is_held_out = val->path && !val->is_list;

    CHECK(train->records.count);
    for (const dataset *data = train; data <= val; data++)
        EACH(sample, data->records)
            check_sample(source, data, sample);
    for (int64_t i = 0; source->groups && i < dataset_size(train); i++)
        CHECK(source->groups[i] <= i && source->groups[source->groups[i]] == source->groups[i]);
    if (is_held_out && *self->settings.index.group_column)
        EACH(held, val->records)
            EACH(kept, train->records)
                CHECK(held->group != kept->group);
}

static bool has_many_classes(const data_settings *settings)
{
    return settings->classes.count == 1 &&
           strtod(settings->classes.items[0], NULL) > MOST_NUMBERED_CLASSES;
}

typedef struct outcome {
    bool is_taken, has_encoding;
    uint64_t fingerprints[2];
} outcome;

static outcome open_lists(rn_texts overrides)
{
    const config_request request = {
        .path = "keys", .text = "[data]\nclip_readers =\n", .overrides = overrides};
    config config = config_knowing(known);
    outcome found = {0};

    if (accepted(config_load(&config, &request)) && !has_many_classes(config.source.state)) {
        rn_source source = source_of(&config);

        found.has_encoding = *((const data_settings *)source.state)->index.encoding;
        found.is_taken = accepted(vision_open(&source, &(rn_source_job){.kind = RN_JOB_TRAIN})) &&
                         accepted(vision_check_start(&source));
        if (found.is_taken) {
            check_splits(&source);
            MUST(vision_announce(&source));
            found.fingerprints[RN_TRAIN] = source.splits[RN_TRAIN].fingerprint;
            found.fingerprints[RN_VAL] = source.splits[RN_VAL].fingerprint;
        }
        vision_close(&source);
    }
    config_free(&config);
    return found;
}

/* With a byte-order mark. It is empty if the text is not plain UTF-8. */
static input in_utf16(pool *pool, input text)
{
    size_t room = 2 * text.size + 2;
    char *start = NEW(pool, room, char), *to = start, *from = (char *)text.data;
    iconv_t converter = iconv_open("UTF-16", "UTF-8");

    CHECK(start && (intptr_t)converter != -1);
    const bool is_whole = !after_prefix(from, "\xef\xbb\xbf") &&
                          iconv(converter, &from, &text.size, &to, &room) != (size_t)-1;

    iconv_close(converter);
    return (input){start, is_whole ? (size_t)(to - start) : 0};
}

static bool feed_dataset(pool *scratch, input given)
{
    input rest = {confined(scratch, given), given.size};
    const input keys = next_part(&rest), train = next_part(&rest);
    name_list overrides = {0};

    put_file("train", train);
    put_file("val", rest);
    MUST(read_keys(scratch, confined(scratch, keys), rest.size, &overrides));
    const outcome plain = open_lists(texts_of(overrides));
    const input wide =
        plain.is_taken && !plain.has_encoding ? in_utf16(scratch, train) : (input){0};

    if (wide.size) {
        put_file("train", wide);
        const outcome again = open_lists(texts_of(overrides));

        CHECK(again.is_taken && again.fingerprints[RN_TRAIN] == plain.fingerprints[RN_TRAIN] &&
              again.fingerprints[RN_VAL] == plain.fingerprints[RN_VAL]);
    }
    return plain.is_taken;
}

const harness dataset_harness = {
    "dataset", prepare, feed_dataset,
    NEXT_PART
    "|\na.png,|\ncat/1.png |v.mp4|;|\x1f|[|]|{|}|NA|#N/A|x|yes|0.5|1,234|1e39|%|$|val|test|"
    "label|target|split|task=regression\n|task=multi_label\n|holdout=0.5\n|classes=|"
    "on_error=skip\n|frames=2\n|group_column=|target_columns=|label_column=|"
    "tag_separator=|blank|none|encoding=utf-16le\n|\xff\xfe",
    .quick_rounds = 700};
