#include "record.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

static const char *const phases[] = {"train", "val", "test", "epoch"};

RN_PRINTF(2) static void append(char *line, const char *format, ...)
{
    const size_t used = strlen(line);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line + used, LINE_SIZE - used, format, arguments);
    va_end(arguments);
}

static int digits_of(int64_t number)
{
    return snprintf(NULL, 0, "%" PRId64, number);
}

static void start_line(const record *self, char *line)
{
    const bool by_iter = self->phase != RN_TEST && !self->epoch;

    line[0] = '\0';
    append(line, "%s(%s) ", by_iter ? "Iter" : "Epoch",
           phases[self->phase == RN_TRAIN_EPOCH ? RN_TRAIN : self->phase]);
    if (self->epoch && self->phase != RN_TEST)
        append(line, "[%" PRId64 "]", self->epoch);
    if (self->phase == RN_TRAIN_EPOCH)
        append(line, "%smean", self->epoch ? " " : "");
    else
        append(line, "[%*" PRId64 "/%" PRId64 "]", digits_of(self->total), self->done, self->total);
}

static bool is_named(const field *field, const char *name)
{
    return strcmp(field->name, name) == 0;
}

static bool is_among(const field *field, const char *const *names)
{
    while (*names && !is_named(field, *names))
        names++;
    return *names;
}

static bool is_interval_end(const field *field)
{
    return is_among(field, (const char *[]){"top1_low", "top1_high", "map_low", "map_high",
                                            "r2_low", "r2_high", NULL});
}

/* They may be of any size. */
static bool is_in_users_units(const field *field)
{
    return is_named(field, "mae") || is_named(field, "rmse");
}

static bool is_whole(const field *field)
{
    const bool is_share =
        strncmp(field->name, "top", 3) == 0 || is_interval_end(field) ||
        is_among(field, (const char *[]){"f1", "mean_recall", "auroc", "ece", "map", "r2", NULL});

    return field->value == rint(field->value) && fabs(field->value) < 1e15 && !is_share &&
           !strstr(field->name, "loss");
}

/* A line leaves these to metrics.jsonl. */
static bool says_nothing(const field *field)
{
    return is_named(field, "correct") || is_interval_end(field) ||
           (is_named(field, "views") && field->value == 1);
}

static void append_field(const field *field, char *line)
{
    if (strcmp(field->name, "lr") == 0)
        append(line, "  lr: %.4e", field->value);
    else if (strcmp(field->name, "eta") == 0 && field->value >= 0 && field->value < 1e15) {
        const int64_t seconds = (int64_t)field->value, days = seconds / 86400;

        append(line, "  eta: ");
        if (days)
            append(line, "%" PRId64 " day%s, ", days, days > 1 ? "s" : "");
        append(line, "%d:%02d:%02d", (int)(seconds / 3600 % 24), (int)(seconds / 60 % 60),
               (int)(seconds % 60));
    } else if (is_in_users_units(field) && fabs(field->value) < 0.01)
        append(line, "  %s: %.4g", field->name, field->value);
    else
        append(line, "  %s: %.*f", field->name, is_whole(field) ? 0 : 4, field->value);
}

static void append_named(const record *self, const char *name, char *line)
{
    for (int i = 0; i < self->count; i++)
        if (strcmp(self->fields[i].name, name) == 0)
            append_field(&self->fields[i], line);
}

void format_line(const record *self, char *line)
{
    static const char *const pace[] = {"lr", "eta", "time", "data_time"};
    const size_t leading = self->phase == RN_TRAIN ? sizeof pace / sizeof pace[0] : 0;

    start_line(self, line);
    for (size_t i = 0; i < leading; i++)
        append_named(self, pace[i], line);
    for (int i = 0; i < self->count; i++) {
        size_t place = 0;

        while (place < leading && strcmp(self->fields[i].name, pace[place]) != 0)
            place++;
        if (place == leading && !says_nothing(&self->fields[i]))
            append_field(&self->fields[i], line);
    }
}

void format_bar(const record *self, int columns, char *line)
{
    enum { WIDEST = 40 };
    char figures[LINE_SIZE] = "";

    append_named(self, "eta", figures);
    if (self->phase == RN_TRAIN) {
        append_named(self, "loss", figures);
        append_named(self, "lr", figures);
    }
    start_line(self, line);
    const int room = columns - (int)(strlen(line) + strlen(figures)) - 4;
    const int64_t width = room < WIDEST ? room : WIDEST;

    if (width > 0) {
        append(line, " [");
        for (int64_t i = 0; i < width; i++)
            append(line, "%c", (i + 1) * self->total <= width * self->done ? '#' : '.');
        append(line, "]");
    }
    append(line, "%s", figures);
    if (columns > 0 && columns < LINE_SIZE)
        line[columns - 1] = '\0'; /* a line that wrapped could not be drawn over */
}

bool write_json(const record *self, FILE *file)
{
    json_t *object = json_pack("{ss sI sI}", "phase", phases[self->phase], "epoch",
                               (json_int_t)self->epoch, "iter", (json_int_t)self->iter);

    for (const field *field = self->fields; field < self->fields + self->count; field++)
        json_object_set_new(object, field->name,
                            !isfinite(field->value) ? json_null()
                            : is_whole(field)       ? json_integer((json_int_t)field->value)
                                                    : json_real(field->value));
    const bool written = json_dumpf(object, file, 0) == 0 && fputc('\n', file) != EOF;

    json_decref(object);
    return written && fflush(file) == 0;
}
