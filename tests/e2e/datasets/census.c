#include "census.h"

const char *said;

static const char *counts_in(const json_t *class)
{
    const char *const splits[] = {"train", "val", "test"}, *counts = "";

    for (size_t i = 0; i < COUNT(splits); i++)
        if (json_object_get(class, splits[i]))
            counts = text("%s %g", counts, number(class, splits[i]));
    return counts;
}

const char *census(const char *options)
{
    const json_t *class, *report;
    const char *counts = "", *names = "";
    double validated = 0;
    size_t i;

    said = succeeds("rm -rf run; runner train " ON_DATA "train.epochs=1 train.batch=99 run.dir=run "
                    "model.backbone.bn1=none hook.report.enabled=no %s",
                    options)
               .err;
    report = parse_json(shell("runner check-data " ON_DATA "--json %s", options).out);
    json_array_foreach(json_object_get(report, "classes"), i, class) {
        counts = text("%s%s%s%s", counts, i ? "; " : "", string(class, "class"), counts_in(class));
        names = text("%s%s%s", names, i ? ", " : "", string(class, "class"));
        validated += json_number_value(json_object_get(class, "val"));
    }
    const json_t *validation = json_array_get(records("run/metrics.jsonl", "val"), 0);

    assert_near(json_number_value(json_object_get(validation, "samples")), validated, 0);
    assert_same(succeeds("runner inspect run/last.safetensors | sed -n 's/^classes *//p'").out,
                text("%s\n", names));
    return counts;
}

double samples_scored(const char *options)
{
    const result scored = succeeds("runner test " ON_DATA "model.backbone.bn1=none data.train= "
                                   "--json --weights run/last.safetensors %s",
                                   options);

    return number(parse_json(scored.out), "samples");
}

void assert_refused(const char *message, const char *options)
{
    const result trained = shell("runner train " ON_DATA "%s", options);
    const result checked = shell("runner check-data " ON_DATA "%s 2>&1", options);

    assert_has(trained.err, message);
    assert_has(checked.out, message);
    cr_assert(trained.status != 0 && checked.status != 0, "%s", options);
}

void write_pictures(const char *paths)
{
    static int seed;

    for (char *rest = text("%s", paths), *path; (path = strsep(&rest, "|"));)
        write_picture(path, noise_picture(8, 8, 3, ++seed));
}
