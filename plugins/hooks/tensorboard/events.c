#include "events.h"

#include "plugins/hooks/tensorboard/event.pb-c.h"

#include <endian.h>
#include <isa-l/crc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The bytes, then their CRC-32C, rotated and offset as the format asks. */
static bool write_checked(FILE *file, void *bytes, size_t size)
{
    const uint32_t crc = ~crc32_iscsi(bytes, (int)size, UINT32_MAX);
    const uint32_t masked = htole32((crc >> 15 | crc << 17) + 0xa282ead8);

    return fwrite(bytes, size, 1, file) == 1 && fwrite(&masked, sizeof masked, 1, file) == 1;
}

static bool write_event(FILE *file, Tb__Event *event)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    event->wall_time = (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
    const size_t size = tb__event__get_packed_size(event);
    uint64_t length = htole64(size);
    uint8_t *bytes = malloc(size);
    const bool written = bytes && write_checked(file, &length, sizeof length) &&
                         write_checked(file, bytes, tb__event__pack(event, bytes));

    free(bytes);
    return written;
}

bool write_opening(FILE *file, int64_t first_step)
{
    char name[] = "brain.Event:2";
    Tb__Event version = TB__EVENT__INIT, start = TB__EVENT__INIT;
    Tb__SessionLog log = TB__SESSION_LOG__INIT;

    version.file_version = name;
    start.step = first_step;
    start.session_log = &log;
    return write_event(file, &version) && write_event(file, &start);
}

static bool write_scalar(FILE *file, const char *phase, const char *name, int64_t step,
                         double number)
{
    Tb__Value value = TB__VALUE__INIT, *values[] = {&value};
    Tb__Summary summary = TB__SUMMARY__INIT;
    Tb__Event event = TB__EVENT__INIT;

    if (asprintf(&value.tag, "%s/%s", phase, name) < 0)
        return false;
    value.simple_value = (float)number;
    summary.n_value = 1;
    summary.value = values;
    event.step = step;
    event.summary = &summary;
    const bool written = write_event(file, &event);

    free(value.tag);
    return written;
}

bool write_scalars(FILE *file, int64_t step, json_t *record)
{
    const char *phase = json_string_value(json_object_get(record, "phase")), *name;
    json_t *value;

    json_object_foreach(record, name, value)
        if (phase && strcmp(name, "phase") != 0 && strcmp(name, "iter") != 0 &&
            !write_scalar(file, phase, name, step,
                          json_is_number(value) ? json_number_value(value) : NAN))
            return false;
    return true;
}
