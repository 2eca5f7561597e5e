/* The source of pictures and clips. Its folders:
 *
 *     index/      finds the samples and their labels, in folders and lists
 *     decode/     turns a file into 8-bit pixels by means of the reader plugins, and caches them
 *     transform/  picks a clip's frames, then resizes, augments and normalises
 *     job/        answers the core's calls with those three
 *     checks/     serves `runner check-data` and `runner check-plugin` */
#ifndef VISION_VISION_H
#define VISION_VISION_H

#include "index/classes.h"
#include "transform/transform.h"

typedef struct vision {
    data_settings settings; /* first, for the joined keys' offsets */
    rn_source *source;
    listener listener; /* a copy of the source's, which can be silenced */
    readers readers;
    dataset splits[RN_SPLITS];
    preprocessing preprocessing;
    atomic_llong cache_budget;
    canvas hook_canvas; /* holds the pixels that a hook has asked for */
    pool input_memory;  /* of a test split that take_inputs has made */
    bool is_borrowed;   /* the test split is another source's */
} vision;

/* Declares vision_NAME with the type of the descriptor's slot NAME. */
#define SOURCE_FUNCTION(slot) __typeof__(*((rn_source_descriptor *)0)->slot) vision_##slot

/* job/open.c */
SOURCE_FUNCTION(open);
SOURCE_FUNCTION(close);
SOURCE_FUNCTION(take_inputs);
/* What must come before anything else is done with a source. */
vision *start_source(rn_source *);
const dataset *first_split(const vision *); /* or NULL */
/* Reads the tags or numbers of a data set, which may be NULL. Classes that are not known yet are
 * those of the config, or else of that set. */
rn_status prepare_labels(const vision *, dataset *, rn_texts *classes, class_index *);

/* job/task.c */
typedef struct column_summary {
    double least, most, mean, std;
} column_summary;

/* A job that starts from a model has its task. */
rn_status adopt_task(vision *, const rn_source_job *);
column_summary summarise_column(const dataset *, int64_t column);
rn_status settle_scale(vision *, const rn_source_job *);
/* Refuses numbers that floats could not tell apart. */
rn_status check_columns(const vision *);
SOURCE_FUNCTION(targets);

/* job/preprocessing.c */
rn_status settle_preprocessing(vision *, const rn_source_job *);
rn_status choose_channels(const data_settings *, const dataset *first, int64_t *channels);
SOURCE_FUNCTION(describe);
SOURCE_FUNCTION(input_like);
SOURCE_FUNCTION(leave_as_bytes);

/* job/fit.c: changes the preprocessing's height and width. A stored model keeps its shape. */
void fit_shape(vision *, const rn_source_job *);

/* job/glance.c */
SOURCE_FUNCTION(holds_clips);

/* job/recorded.c */
SOURCE_FUNCTION(preprocessing);
SOURCE_FUNCTION(knows_preprocessing);
SOURCE_FUNCTION(changed_preprocessing);
SOURCE_FUNCTION(compare_first_weights);

/* job/digest.c */
uint64_t dataset_digest(const dataset *);
/* Sets also_trained where the training set is not at hand, but the model remembers its digest. */
void recognize_test_data(dataset *, const rn_stored_data *);
/* How many validation samples the stored weights were trained on. */
int64_t count_seen_by(const rn_source *, const rn_stored_data *);

/* job/start.c */
SOURCE_FUNCTION(check_start);
SOURCE_FUNCTION(announce);
SOURCE_FUNCTION(announce_test);

/* job/worker.c */
SOURCE_FUNCTION(plan_memory);
SOURCE_FUNCTION(open_worker);
SOURCE_FUNCTION(close_worker);
SOURCE_FUNCTION(load);
SOURCE_FUNCTION(load_given);
SOURCE_FUNCTION(load_pixels);
/* The usual view. */
rn_status load_clip(const vision *, clip *, const char *name, void *input);

/* job/length.c: lengths are in seconds, and rates in frames a second. */
enum { USUAL_RATE = 25 };
SOURCE_FUNCTION(window_needed);
/* Measures a new run's training clips, or takes what the model has recorded. */
rn_status settle_length(vision *, const rn_source_job *);
void record_length(const data_settings *, json_t *preprocessing);
/* For frames without times: data.fps or the training clips' rate; failing those, 0 or the usual. */
double known_rate(const data_settings *);
double assumed_rate(const data_settings *);
double typical_length(const data_settings *, bool is_timed); /* 0 if it is unknown */
double length_of(const data_settings *, const clip *);
/* For one answer, call the first before the file is opened, and the second afterwards. */
rn_status refuse_long_file(const vision *, const char *path);
rn_status refuse_long_clip(const vision *, const clip *, const char *name);

/* job/windows.c */
SOURCE_FUNCTION(load_windows);
/* Has a model of pictures find and read its inputs as a model of clips would. */
rn_status take_videos(vision *);

/* job/outcomes.c */
SOURCE_FUNCTION(report);
SOURCE_FUNCTION(end_pass);

/* checks/ */
SOURCE_FUNCTION(audit);
SOURCE_FUNCTION(try_reader);

static inline const char *place_of_key(const vision *self, const char *key)
{
    return self->source->host->place_of(self->source, key);
}

#endif
