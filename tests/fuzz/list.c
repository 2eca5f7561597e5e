/* An input is a list file, read for pictures and for clips, with missing files refused and skipped.
 * Samples of one class must come back the same from a tidy CSV file that names them. */
#include "fuzz.h"

#include "plugins/sources/vision/index/location.h"
#include "plugins/sources/vision/index/targets.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

static readers *modes[4];

static void prepare(void)
{
    static const char *const pictures[] = {"a.png", "b c.jpg", "d,e.png", "bare", "sub/f.png"};
    static const char *const seeds[] = {
        "a.png cat\nb c.jpg big dog\nsub\\f.png 3\n\n# comment\nbare cat\n",
        "\xef\xbb\xbfMy set\r\nid,Label,file\r\n1,x,a.png\r\n,,\r\n2,z,\"d,e.png\"\r\n",
        "a.png,\"x \"\"y\"\"\"\n",
        "cat;a.png;\rdog;bare;\r",
        "gone.png\t0\na.png\t1\n",
        "sub 1 jump\ng.mp4 run fast\nlost 120 2\n",
        "id,note,set,label\na,\"x\ny\",train,cat\nf,,val,dog\n",
        "file,x,y\na.png,1,0\nbare,0,1\n",
        "path,start,end,label\ng.mp4,0:01.5,2,run\n",
        "{\"file_name\": \"a.png\", \"label\": 1}\n",
        "sub,1,jump\ng.mp4,,run\n",
        "file,tags\na.png,x|y\nbare,\n",
        "file,price,mass\na.png,\"$1,200.50\",0.5\nbare,$9.50,1e-3\n",
    };
    char text[128];

    MUST(make_folders("sub"));
    for (size_t i = 0; i < COUNT(pictures); i++)
        put_file(pictures[i], text_input("\x89PNG\r\n\x1a\n and no more"));
    put_file("g.mp4", text_input(""));
    for (size_t i = 0; i < COUNT(modes); i++) {
        snprintf(text, sizeof text, "[data]\nclip_readers =\nframes = %s\non_error = %s\n",
                 i & 1 ? "2" : "", i & 2 ? "skip" : "stop");
        modes[i] = lasting_readers(text);
        MUST(load_all_readers(modes[i]));
    }
    for (size_t i = 0; i < COUNT(seeds); i++)
        add_seed(text_input(seeds[i]));
    add_bad_seed(text_input("path,label\na.png,x,y\nbare,cat\n"),
                 "list:2: expected a path and a label");
}

/* Close the data even after a failure. */
static bool read_list(pool *pool, readers *mode, const char *path, rn_texts classes, dataset *data)
{
    location location = location_for(mode, RN_TRAIN, data, classes);

    *data = (dataset){.path = location.path = path, .readers = mode, .pool = pool};
    if (!accepted(index_list(&location))) {
        CHECK(after_prefix(reason(), path));
        return false;
    }
    EACH(record, data->records) {
        CHECK(record->label >= 0 && (size_t)record->label < data->labels.count);
        CHECK(has_targets(mode) || *data->labels.items[record->label].name);
        CHECK(mode->settings->on_error == ON_ERROR_SKIP || access(record->file, F_OK) == 0);
    }
    return true;
}

static void write_cell(FILE *file, const char *text, char after)
{
    fputc('"', file);
    for (; *text; text++)
        fprintf(file, *text == '"' ? "\"%c" : "%c", *text);
    fprintf(file, "\"%c", after);
}

static const char *label_of(const dataset *data, size_t sample)
{
    return data->labels.items[data->records.items[sample].label].name;
}

static void check_round_trip(pool *scratch, const dataset *data)
{
    FILE *file = fopen("tidy", "we");
    const char **names = NEW(scratch, data->labels.count, const char *);
    dataset again;

    CHECK(file && names);
    for (size_t i = 0; i < data->labels.count; i++)
        names[i] = data->labels.items[i].name;
    fputs("path,label\na.png,first\n", file);
    for (size_t i = 0; i < data->records.count; i++) {
        write_cell(file, data->records.items[i].file, ',');
        write_cell(file, label_of(data, i), '\n');
    }
    CHECK(fclose(file) == 0);
    if (!read_list(scratch, data->readers, "tidy", (rn_texts){names, (int64_t)data->labels.count},
                   &again))
        CHECK(strstr(reason(), "longer than the limit"));
    else {
        CHECK(again.records.count == data->records.count + 1);
        for (size_t i = 0; i < data->records.count; i++) {
            CHECK(same(last_component(again.records.items[i + 1].file),
                       last_component(data->records.items[i].file)));
            CHECK(same(label_of(&again, i + 1), label_of(data, i)));
        }
    }
    dataset_close(&again);
    remove("tidy");
}

static void check_targets(dataset *data)
{
    if (!accepted(read_targets(data, NULL)))
        return;
    EACH(record, data->records) {
        const target *target = target_of(data, record);

        for (int32_t i = 0; i < target->count; i++)
            CHECK(data->task == RN_REGRESSION ? isfinite(target->numbers[i])
                                              : (size_t)target->tags[i] < data->labels.count);
    }
}

static bool feed_list(pool *scratch, input given)
{
    bool taken = false;

    put_file("list", (input){confined(scratch, given), given.size});
    for (size_t i = 0; i < COUNT(modes); i++) {
        dataset data;

        modes[i]->source->task = TASK_UNSETTLED;
        if (read_list(scratch, modes[i], "list", (rn_texts){0}, &data)) {
            if (has_targets(modes[i]))
                check_targets(&data);
            else
                check_round_trip(scratch, &data);
            taken = true;
        }
        dataset_close(&data);
    }
    return taken;
}

const harness list_harness = {
    "list", prepare, feed_list,
    "a.png|.jpg|.mp4|sub|bare|;|\\|\"\"|# |label|target| 12 |split|val|NA|start",
    .quick_rounds = 400};
