#include "settings.h"

#include "index/words.h"

#define FIXED .flags = RN_FIXED

static const rn_option data_options[] = {
    RN_PATH(data_settings, train, "",
            "Training data: a folder per class, a list file or an IDX images file."),
    RN_PATH(data_settings, val, "", "Validation data, likewise."),
    RN_PATH(data_settings, test, "", "Data for `runner test`, which otherwise scores val."),
    RN_PATH(data_settings, train_labels, "", "The IDX labels of train, if not named as usual."),
    RN_PATH(data_settings, val_labels, "", "The IDX labels of val, likewise."),
    RN_PATH(data_settings, test_labels, "", "The IDX labels of test, likewise."),
    RN_TEXT(data_settings, dataset, "",
            "A plugin that finds the samples in train, val and test, such as in archives."),
    RN_REAL(data_settings, holdout, "0", "With no val, the part of each class to validate on.",
            .range = "[0, 1)", FIXED),
    RN_CHOICE(data_settings, task, "auto",
              "Whether a sample has one class, any number of tags, or numbers. With auto, a list "
              "that can mean only one of these says.",
              .choices = "auto, single_label, multi_label, regression", FIXED),
    RN_TEXTS(data_settings, classes, "",
             "Class names in label order, or how many there are. Unset, the data says."),
    RN_REALS(data_settings, target_mean, "",
             "In a regression, subtracted from each column. Unset, the training samples' mean.",
             FIXED),
    RN_REALS(data_settings, target_std, "", "Then divides it. Unset, their standard deviation.",
             .range = "(0, inf)", FIXED),
    RN_TEXTS(data_settings, readers, "", "Reader plugins, tried in order on a file's content."),
    RN_TEXTS(data_settings, clip_readers, "", "More of them, loaded only if frames is set."),
    RN_CHOICE(data_settings, on_error, "stop", "What to do about a file that cannot be read.",
              .choices = "stop, skip"),
    RN_INT(data_settings, max_pixels, "100000000", "Larger pictures are refused undecoded.",
           .range = "[1, 2e9]"),
    RN_INT(data_settings, cache_mib, "512",
           "Memory for keeping decoded pictures and short clips, in MiB.", .range = "[0, 1e7]"),
    RN_INT(data_settings, workers, "0", "Loader threads; 0 is as many as compute threads.",
           .range = "[0, 1024]"),

    RN_INTS(data_settings, size, "",
            "The model's input: a side, or height and width. Unset, an IDX file's own, or 224.",
            .range = "[1, 16384]", FIXED),
    RN_BOOL(data_settings, fit_shape, "no",
            "Keep the area of size, but make the input as wide or tall as most training pictures.",
            FIXED),
    RN_INTS(data_settings, fit_size, "",
            "With fit_shape and no size: the pictures' own side, but from this least to "
            "this greatest.",
            .range = "[1, 16384]", FIXED),
    RN_INT(data_settings, size_step, "1", "The sides that fit_shape chooses are multiples of this.",
           .range = "[1, 1024]", FIXED),
    RN_INT(data_settings, channels, "", "1 for grey, 3 for colour. Unset, an IDX file's own, or 3.",
           .range = "[1, 64]", FIXED),
    RN_CHOICE(data_settings, resize, "crop", "How a picture of another shape is made to fit.",
              .choices = "crop, pad, stretch", FIXED),
    RN_CHOICE(data_settings, interpolation, "bilinear", "The resizing filter, antialiased.",
              .choices = "bilinear, bicubic", FIXED),
    RN_REAL(data_settings, crop_ratio, "1", "Resize to size / crop_ratio, then crop the centre.",
            .range = "[0.1, 1]", FIXED),
    RN_CHOICE(data_settings, crop_rounding, "down",
              "How half of a centred crop's odd margin is rounded. timm and torchvision take even.",
              .choices = "down, even", FIXED),
    RN_REALS(data_settings, mean, "", "Subtracted from pixels, in 0-255 units. Unset, ImageNet's.",
             FIXED),
    RN_REALS(data_settings, std, "", "Then divides them. Unset, ImageNet's.", .range = "(0, inf)",
             FIXED),
    RN_BOOL(data_settings, faint, "no",
            "The pictures are so faint that a mean or std below 1 is meant, in 0-255 units."),

    RN_INT(data_settings, frames, "",
           "Samples are clips, and the model sees this many frames of each. Unset, pictures.",
           .range = "[1, 4096]", FIXED),
    RN_CHOICE(data_settings, sampling, "segments",
              "A frame from each equal part of the video, or one run of frames.",
              .choices = "segments, dense", FIXED),
    RN_REAL(data_settings, frame_interval, "1", "The step between the frames of a dense clip.",
            .range = "[1, 1e6]", FIXED),
    RN_REAL(data_settings, fps, "0",
            "Sample by time, as if every video had this frame rate; 0 counts its own frames.",
            .range = "[0, 1000]", FIXED),
    RN_BOOL(data_settings, repeat_last, "no",
            "Fill a short clip with its last frame, instead of starting it again.", FIXED),
    RN_BOOL(data_settings, keep_tail_frames, "no",
            "In training, also draw the frames left over by equal whole segments.", FIXED),
    RN_INT(data_settings, flow, "0",
           "Read optical flow, with this many consecutive x, y pairs as a frame's channels.",
           .range = "[0, 32]", FIXED),
    RN_REALS(data_settings, clip_seconds, "",
             "The length of a typical training clip, then of a long one. Unset, they are measured.",
             .range = "[0.001, 1e9]"),
    RN_REALS(data_settings, clip_frames, "", "The same in frames, for frames that have no times.",
             .range = "[1, 1e9]"),
    RN_BOOL(data_settings, whole_videos, "no",
            "Give one answer for a video that is much longer than those."),

    RN_BOOL(data_settings, flip, "no", "In training, mirror half the samples.", FIXED),
    RN_INT(data_settings, pad, "0", "In training, add this black border, then crop at random.",
           .range = "[0, 4096]", FIXED),
    RN_REALS(data_settings, crop_scale, "",
             "In training, resize a random crop with this least and greatest part of the area.",
             .range = "(0, 1]", FIXED),
    RN_REALS(data_settings, crop_aspect, "0.75, 1.3333",
             "That crop's least and greatest ratio of width to height.", .range = "[0.01, 100]",
             FIXED),
    RN_TEXTS(data_settings, augment, "",
             "In training, plugins that change each sample in turn, after the crop and the flip.",
             FIXED),
    RN_REALS(data_settings, jitter, "",
             "In training, vary brightness, contrast, saturation and hue by this much. One number "
             "sets the first three.",
             .range = "[0, 1]", FIXED),
    RN_REAL(data_settings, erase, "0", "In training, the chance of blanking a random rectangle.",
            .range = "[0, 1]", FIXED),
    RN_OPTIONS_END,
};

const rn_option index_options[] = {
    RN_PATH(index_settings, root, "",
            "The folder that holds a list's files. Unset, they are sought from the list's own."),
    RN_TEXT(index_settings, encoding, "",
            "A list's encoding, such as windows-1252. Unset, UTF-8, or UTF-16 if it is so marked."),
    RN_TEXT(index_settings, path_column, "",
            "The column of a list that names the files: its heading, or its number from 1."),
    RN_TEXT(index_settings, label_column, "",
            "The column of labels, likewise; or `folder`, for the folder that each file is in."),
    RN_TEXTS(index_settings, target_columns, "",
             "Instead, a column of 0 and 1 for each tag, or the columns of numbers to learn."),
    RN_TEXT(index_settings, tag_separator, "",
            "What sets the tags in a cell apart, such as + or `blank`; or `none`. Unset, the list "
            "says."),
    RN_TEXT(index_settings, label_pattern, "",
            "A regular expression. What it finds in a sample's path is the label."),
    RN_TEXT(index_settings, split_column, "",
            "The column that says train, val or test, likewise; or `none`."),
    RN_TEXTS(index_settings, split_names, "",
             "That column's own words for train, val and test, in this order."),
    RN_TEXTS(index_settings, time_columns, "",
             "The two columns that say where in its video a clip starts and ends; or `none`."),
    RN_TEXT(index_settings, group_column, "",
            "A column, such as a patient's id. Rows that agree in it are held out together."),
    RN_TEXT(index_settings, group_pattern, "",
            "A regular expression. Paths in which it finds the same are held out together."),
    RN_BOOL(index_settings, split_copies, "no",
            "Let holdout put copies of a file, or clips of one video, on both sides."),
    RN_CHOICE(index_settings, layout, "auto",
              "Literal takes each subfolder for a class, and each row for a whole file.",
              .choices = "auto, literal"),
    RN_BOOL(index_settings, verbatim_labels, "no",
            "Take each label for a class, byte for byte, even NA, a;b or 0.5."),
    RN_OPTIONS_END,
};

/* A model that does not record one of these keys was made with it off or unset. */
const rn_option decoding_options[] = {
    RN_BOOL(decoding_settings, tone_map, "yes",
            "Bring HDR videos and photos into the usual range and colours.", .flags = RN_FIXED),
    RN_BOOL(decoding_settings, blend_alpha, "yes",
            "Lay a transparent picture on a background, instead of dropping its alpha.",
            .flags = RN_FIXED),
    RN_INTS(decoding_settings, background, "",
            "That background: a grey level, or red, green and blue. Unset, white, unless that "
            "would hide the picture's outline.",
            .range = "[0, 255]", .flags = RN_FIXED),
    RN_BOOL(decoding_settings, stretch_range, "yes",
            "Fit pictures of more than 8 bits by the range of their values, instead of their "
            "format's.",
            .flags = RN_FIXED),
    RN_REALS(decoding_settings, pixel_range, "",
             "The values of such pictures that become 0 and 255. Unset, the training set says.",
             .flags = RN_FIXED),
    RN_BOOL(decoding_settings, reduce_jpeg, "yes",
            "Decode a large JPEG at the smallest size that has the detail the model needs.",
            .flags = RN_FIXED),
    RN_BOOL(decoding_settings, page_bands, "yes",
            "Read a TIFF's pages as the bands of one picture, if it says that they are channels.",
            .flags = RN_FIXED),
    RN_OPTIONS_END,
};

const rn_joined_keys joined_keys[] = {
    {"data", data_options, 0},
    {"data", index_options, offsetof(data_settings, index)},
    {"data", decoding_options, offsetof(data_settings, decoding)},
    {0},
};

const rn_dependency key_dependencies[] = {
    {"data", "holdout", "val", RN_RIVAL},
    {"data", "sampling", "frames", RN_ANY_VALUE},
    {"data", "frame_interval", "frames", RN_ANY_VALUE},
    {"data", "fps", "frames", RN_ANY_VALUE},
    {"data", "repeat_last", "frames", RN_ANY_VALUE},
    {"data", "keep_tail_frames", "frames", RN_ANY_VALUE},
    {"data", "flow", "frames", RN_ANY_VALUE},
    {"data", "clip_seconds", "frames", RN_ANY_VALUE},
    {"data", "clip_frames", "frames", RN_ANY_VALUE},
    {"data", "time_columns", "frames", RN_ANY_VALUE},
    {"data", "fit_size", "fit_shape", RN_ANY_VALUE},
    {"data", "size_step", "fit_shape", RN_ANY_VALUE},
    {"data", "crop_ratio", "resize", "crop"},
    {"data", "crop_scale", "resize", "crop, stretch"},
    {"data", "frame_interval", "sampling", "dense"},
    {"data", "keep_tail_frames", "sampling", "segments"},
    {"data", "jitter", "flow", "0"},
    {"data", "augment", "flow", "0"},
    {0},
};

static bool is_interval(rn_reals pair)
{
    return pair.count == 2 && pair.items[0] <= pair.items[1];
}

/* The first key that is set and concerns only lists or IDX files, or NULL. */
static const char *key_for_lists(const data_settings *data)
{
    const index_settings *index = &data->index;
    const struct {
        const char *key;
        bool is_set;
    } keys[] = {
        {"train_labels", *data->train_labels},
        {"val_labels", *data->val_labels},
        {"test_labels", *data->test_labels},
        {"root", *index->root},
        {"encoding", *index->encoding},
        {"path_column", *index->path_column},
        {"label_column", *index->label_column},
        {"target_columns", index->target_columns.count},
        {"split_column", *index->split_column},
        {"split_names", index->split_names.count},
        {"time_columns", index->time_columns.count},
        {"group_column", *index->group_column},
    };

    for (size_t i = 0; i < COUNT(keys); i++)
        if (keys[i].is_set)
            return keys[i].key;
    return NULL;
}

rn_unmet_need check_keys(const void *settings)
{
    const data_settings *data = settings;
    const rn_texts times = data->index.time_columns;
    const struct {
        const char *key, *need;
        bool holds;
    } rules[] = {
        {"size", "a side, or a height and a width", data->size.count <= 2},
        {"fit_size", "the least, then the greatest",
         !data->fit_size.count ||
             (data->fit_size.count == 2 && data->fit_size.items[0] <= data->fit_size.items[1])},
        {"crop_scale", "the least, then the greatest",
         !data->crop_scale.count || is_interval(data->crop_scale)},
        {"crop_aspect", "the least, then the greatest", is_interval(data->crop_aspect)},
        {"jitter", "brightness, contrast, saturation, and a hue of at most 0.5",
         data->jitter.count < 4 || (data->jitter.count == 4 && data->jitter.items[3] <= 0.5)},
        {"clip_seconds", "one length or two", data->clip_seconds.count <= 2},
        {"clip_frames", "one length or two", data->clip_frames.count <= 2},
        {"channels", "two for each pair of data.flow",
         !data->flow || !data->channels || data->channels == 2 * data->flow},
        {key_for_lists(data), "a list or an IDX file, and data.dataset reads neither",
         !*data->dataset || !key_for_lists(data)},
        {"target_columns", "data.label_column and data.label_pattern to be unset",
         !data->index.target_columns.count ||
             (!*data->index.label_column && !*data->index.label_pattern)},
        {"flow", "folders of frames, which data.dataset cannot give",
         !data->flow || !*data->dataset},
        {"time_columns", "the start's column and the end's, or none",
         times.count == 0 || times.count == 2 ||
             (times.count == 1 && same(times.items[0], "none"))},
    };

    for (size_t i = 0; i < COUNT(rules); i++)
        if (!rules[i].holds)
            return (rn_unmet_need){"data", rules[i].key, rules[i].need};
    return (rn_unmet_need){0};
}

bool finds_training_samples(const char *key, const char *value)
{
    if (same(key, "split_column"))
        return !is_number(value);
    return position_in("train, train_labels, layout, verbatim_labels, holdout, split_copies, "
                       "group_column, group_pattern",
                       key) >= 0;
}
