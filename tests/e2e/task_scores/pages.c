/* The report of tags, numbers and clips, in a browser. */
#include "job.h"

TASK_SUITE(task_pages);

Test(task_pages, tags_have_a_table_curves_and_mistakes)
{
    succeeds("sed -i 's/green/<blink>/' tags_*.csv; runner train tags.ini run.dir=run "
             "hook.report.heat_maps=yes");
    const json_t *scores = scores_in("run/model.safetensors"), *data = data_of("run");
    const json_t *seen = browse("run", "--window-size=500,900");
    const json_t *red = json_array_get(at(data, "validation", "tags"), 0);
    const json_t *curve = json_object_get(red, "curve");
    const char *shown = string(seen, "text");

    assert_sound(seen);
    assert_has(shown,
               text("Validation, map\n\n%.2f%%\n\n95%% interval", 100 * number(scores, "map")));
    assert_has(shown, text("red\n\t12\t%.2f\t", threshold_in("run/model.safetensors", RED)));
    assert_near(field(curve, json_array_size(curve) - 1, 2), 12, 0);
    assert_near(number(seen, "plots"), 2, 0);
    assert_near(number(seen, "chosen"), 2, 0);
    assert_near(number(seen, "mistakes"), json_number_value(at(data, "validation", "wrong")), 0);
    assert_near(number(seen, "heatMaps"), number(seen, "mistakes"), 0);
    assert_has(string(seen, "overPlot"), "precision");
    assert_lacks(shown, "top1");
}

Test(task_pages, numbers_are_cross_validated_without_a_validation_set)
{
    float values[TRAINED][NUMBERS];

    for (int i = 0; i < TRAINED * NUMBERS; i++)
        values[i / NUMBERS][i % NUMBERS] = (float)number_of(i / NUMBERS, i % NUMBERS);
    values[9][0] = 1100;
    write_bytes("held_out.f32", values, sizeof values);
    succeeds("runner train numbers.ini run.dir=run data.val= " NO_STEPS);
    const json_t *seen = browse("run", "--window-size=1200,900");

    assert_sound(seen);
    assert_has(string(seen, "text"), "Cross-validated, r2\n\n0.9");
    assert_has(string(seen, "text"), "large\npredicted\n1100\nlabelled\n1002\n009.png");
    assert_near(number(seen, "dots"), TRAINED * NUMBERS, 0);
    assert_near(number(seen, "suspects"), 1, 0);
    succeeds("mkdir tested; runner test run numbers_val.csv --report tested/report.html");
    cr_assert_eq(json_array_size(json_object_get(data_of("tested"), "mistakes")), VALIDATED);
}

/* Noise is the worst that a JPEG can be given. */
Test(task_pages, a_clip_plays_large_within_its_share_of_the_page)
{
    for (int frame = 0; frame < 8; frame++)
        write_picture(text("clips/a/one/%d.bmp", frame), noise_picture(256, 256, 3, frame + 1));
    succeeds("cp -r clips/a clips/b");
    write_file("clips.ini", "[data]\ntrain = clips\nval = clips\nsize = 8\nframes = 8\n"
                            "[model.cls_head]\nflat = flatten\nfc = linear out=classes\n"
                            "[train]\niters = 1\nbatch = 2\n");
    succeeds("runner train clips.ini run.dir=run run.threads=1");
    const json_t *mistake = json_array_get(json_object_get(data_of("run"), "mistakes"), 0);
    const json_t *seen = browse("run", "--window-size=1200,900");

    cr_assert_eq(picture_at(mistake, "picture").width, 8 * 256);
    cr_assert_leq(json_string_length(at(mistake, "picture", "url")), 96000);
    assert_sound(seen);
    cr_assert_geq(number(seen, "clipWidth"), 250);
    assert_near(number(seen, "playing"), 3, 0);
}
