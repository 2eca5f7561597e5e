#include "suite.h"

static void memory_operations(trial *t)
{
    const int64_t count = pick(t, 8, t->number % 2 ? 100 : 300000), offset = pick(t, 0, 7);
    const size_t bytes = (size_t)pick(t, 1, count - offset);
    uint8_t *source = random_bytes(t, "the source", count);
    uint8_t *copied = random_bytes(t, "the copy", count);
    uint8_t *zeroed = random_bytes(t, "the zeroed array", count);
    uint8_t *swapped = random_bytes(t, "the swapped array", count);
    const uint8_t word[3] = {1, 2, 3};
    uint8_t last = 0;

    set_subject(t, "%zu bytes at offset %d", bytes, (int)offset);
    require(t, t->backend->ops.available && t->backend->ops.available(t->backend) > 0,
            "it has no memory available");
    RUN(t, upload, source + 5, word, sizeof word);
    RUN(t, copy, copied + offset, source, bytes);
    RUN(t, zero, zeroed + offset, bytes);
    RUN(t, swap, source, swapped, bytes);
    if (t->status == RN_OK && fetch(t, &last, copied + count - 1, 1))
        record(t, "the downloaded byte", last);
}

suite_part suite_part_at(int position)
{
    static const rn_cases of_memory = {"memory operations", memory_operations, 6, false};
    const rn_operation *operation;

    if (position == 0)
        return (suite_part){NULL, &of_memory};
    for (int64_t i = 0; (operation = rn_operation_at(i)); i++)
        for (const rn_cases *cases = operation->cases; cases->name; cases++)
            if (!cases->at_scale && --position == 0)
                return (suite_part){operation, cases};
    return (suite_part){0};
}
