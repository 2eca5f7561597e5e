/* Event files. `make parity` reads them with TensorBoard itself. */
#include "support.h"

#include <glob.h>

SUITE(tensorboard);

#define TINY \
    "runner train tiny.ini run.dir=run train.epochs=4 hook.logger.interval=2 " \
    "hook.tensorboard.enabled=yes --resume "

static uint32_t masked_crc(const uint8_t *bytes, size_t size)
{
    uint32_t crc = ~0U;

    for (size_t bit = 0; bit < 8 * size; bit++)
        crc = crc >> 1 ^ ((crc ^ bytes[bit / 8] >> bit % 8) & 1 ? 0x82f63b78 : 0);
    return (~crc >> 15 | ~crc << 17) + 0xa282ead8;
}

static const uint8_t *after_checked(const uint8_t *bytes, size_t size)
{
    cr_assert_arr_eq(bytes + size, &(uint32_t){masked_crc(bytes, size)}, 4);
    return bytes + size + 4;
}

/* Compares every event of a tag, in all files, with the records in metrics.jsonl. */
static void assert_copied(const char *phase, const char *name)
{
    enum { STEP_AT = 10 }; /* after the time; these tests' steps take one byte */
    const json_t *logged = records("run/metrics.jsonl", phase);
    const char *tag = text("%s/%s\x15", phase, name); /* then a float, as field 2 */
    size_t found = 0, size;
    glob_t files;

    cr_assert_eq(glob("run/tensorboard/*tfevents*", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const uint8_t *next = (uint8_t *)read_bytes(files.gl_pathv[i], &size), *end = next + size;

        while (next < end) {
            const size_t length = *next;
            const uint8_t *event = after_checked(next, 8);
            const uint8_t *place = memmem(event, length, tag, strlen(tag));

            next = after_checked(event, length);
            if (!place)
                continue;
            const json_t *record = json_array_get(logged, found++);

            assert_near(event[STEP_AT], number(record, "iter"), 0);
            cr_assert_arr_eq(place + strlen(tag), &(float){(float)number(record, name)}, 4);
        }
    }
    globfree(&files);
    cr_assert(found > 0 && found == json_array_size(logged), "%zu of %s", found, tag);
}

static void assert_all_copied(void)
{
    assert_copied("train", "loss");
    assert_copied("train", "lr");
    assert_copied("epoch", "loss");
    assert_copied("val", "top1");
}

Test(tensorboard, signals_and_kills_leave_each_record_once)
{
    exits(137, TINY "hook.sabotage.action=kill hook.sabotage.at=5");
    exits(75, TINY "hook.sabotage.action=term hook.sabotage.at=10");
    exits(137, TINY "hook.sabotage.action=kill hook.sabotage.at=19");
    exits(137, TINY "hook.sabotage.action=kill hook.sabotage.at=20");
    succeeds(TINY);
    assert_all_copied();
    succeeds(TINY);
    assert_all_copied();
}

Test(tensorboard, it_catches_up_when_switched_on_late_or_its_files_are_gone)
{
    succeeds(TINY "hook.tensorboard.enabled=no train.epochs=1 && " TINY "train.epochs=2");
    assert_all_copied();
    succeeds("rm -r run/tensorboard && " TINY);
    assert_all_copied();
}

Test(tensorboard, it_needs_the_logger_and_the_run_does_not_need_it)
{
    fails(2, "needs the logger hook", TINY "hook.logger.enabled=no");
    assert_has(succeeds("touch run/tensorboard; " TINY).err, "the run goes on without it");
}
