/* A reader of sets that breaks a rule. The file is the word "careless", a blank and the fault. */
#include <runner/reader.h>

#include <signal.h>
#include <stdio.h>
#include <string.h>

static char fault[16];

static bool has_fault(const char *name)
{
    return strcmp(fault, name) == 0;
}

static int32_t accepts(const uint8_t *start, uint64_t size)
{
    return size > 8 && memcmp(start, "careless", 8) == 0;
}

static rn_status open_set(rn_reader *reader, const char *path, const char *labels, rn_set *set)
{
    static const int32_t classes[] = {0, 1};
    FILE *file = fopen(path, "r");
    const bool is_read = file && fscanf(file, "careless %15s", fault) == 1;

    (void)labels;
    if (file)
        fclose(file);
    if (!is_read)
        return rn_fail(reader, "no fault is named");
    set->count = 2;
    set->labels = has_fault("unlabelled") ? NULL : classes;
    set->height = set->width = 8;
    set->channels = !has_fault("sizeless");
    return has_fault("mute") ? 75 : RN_OK;
}

static rn_status read_sample(rn_reader *reader, const rn_set *set, int64_t index, rn_sample *sample)
{
    if (has_fault("crash"))
        raise(SIGSEGV);
    if (has_fault("idle") && index == 1)
        return RN_OK;
    RN_TRY(rn_make_pixels(reader, sample, 1, set->height, set->width, 1));
    memset(sample->pixels.data, 0, (size_t)(set->height * set->width));
    return RN_OK;
}

static void close_set(rn_reader *reader, rn_set *set)
{
    (void)reader, (void)set;
}

RN_READER(careless, 0, .summary = "Break a rule.", .accepts = accepts, .open_set = open_set,
          .read = read_sample, .close_set = close_set);
