#include "numbers.h"

#include "../metrics/errors.h"
#include "text.h"

enum { MAX_COLUMNS = 1000, MAX_PLOTS = 12, MAX_POINTS = 1000 };

static json_t *points_of(const sheet *sheet, int64_t column)
{
    const int64_t count = sheet->count < MAX_POINTS ? sheet->count : MAX_POINTS;
    json_t *numbers = json_array();

    for (int64_t i = 0; i < count; i++) {
        const int64_t row = i * sheet->count / count;

        json_array_append_new(numbers, json_real(truth_at(sheet, row, column)));
        json_array_append_new(numbers, json_real(answer_at(sheet, row, column)));
    }
    return numbers;
}

json_t *summarize_numbers(const sheet *sheet)
{
    json_t *rows = json_array();

    for (int64_t column = 0; column < sheet->run->classes && column < MAX_COLUMNS; column++) {
        const errors own = errors_in(sheet, column, NULL);

        json_array_append_new(rows,
                              json_pack("{so sf sf sf so*}", "name",
                                        clipped_text(sheet->run->class_names[column], MAX_NAME),
                                        "mae", own.mae, "rmse", own.rmse, "r2", own.r2, "points",
                                        column < MAX_PLOTS ? points_of(sheet, column) : NULL));
    }
    return json_pack("{so}", "columns", rows);
}
