#include "page.h"

#include <stb/stb_image.h>

static json_t *json_in_element(const char *page, const char *id)
{
    const char *start = strstr(page, text("id=\"%s\"", id));

    cr_assert(start, "no element %s in:\n%.2000s", id, page);
    start = strchr(start, '>') + 1;
    return parse_json(text("%.*s", (int)strcspn(start, "<"), start));
}

json_t *data_of(const char *folder)
{
    return json_in_element(read_file(text("%s/report.html", folder)), "data");
}

json_t *at(const json_t *object, const char *key, const char *inner_key)
{
    return json_object_get(json_object_get(object, key), inner_key);
}

double field(const json_t *rows, size_t row, size_t column)
{
    return json_number_value(json_array_get(json_array_get(rows, row), column));
}

json_t *browse(const char *folder, const char *flags)
{
    if (shell("command -v chromium").status != 0)
        cr_skip_test("this needs chromium");
    write_picture("bait.png", noise_picture(2, 2, 3, 1));
    succeeds("{ cat '%s'/report.html; echo '<script>'; cat $SOURCE/tests/fixtures/report_probe.js; "
             "echo '</script>'; } >probed.html",
             folder);
    return json_in_element(
        succeeds("HOME=$PWD chromium --headless --no-sandbox --disable-gpu --user-data-dir=profile "
                 "--disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' "
                 "--virtual-time-budget=5000 %s --dump-dom file://$PWD/probed.html",
                 flags)
            .out,
        "seen");
}

void assert_sound(const json_t *seen)
{
    assert_near(number(seen, "requests"), 0, 0);
    assert_same(string(seen, "refusals"), "connect-src img-src");
    assert_near(number(seen, "injected"), 0, 0);
    assert_near(number(seen, "overflow"), 0, 0);
    cr_assert(json_is_false(json_object_get(seen, "notNumbers")));
}

picture picture_at(const json_t *sample, const char *key)
{
    picture found;

    need_feature("thumbnails");

    write_file("digits", strchr(json_string_value(at(sample, key, "url")), ',') + 1);
    succeeds("base64 -d digits >thumbnail");
    uint8_t *bytes = stbi_load("thumbnail", &found.width, &found.height, &found.channels, 3);

    cr_assert(bytes);
    found = blank_picture(found.height, found.width, 3);
    memcpy(found.bytes, bytes, (size_t)found.height * found.width * 3);
    stbi_image_free(bytes);
    return found;
}
