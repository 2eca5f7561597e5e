/* runner predict --explain, on pictures of noise whose class is the colour of one small patch. */
#include "pictures.h"

#include <runner/random.h>

#include <stb/stb_image.h>
#include <stdlib.h>

SUITE(heat_maps);

enum { SIDE = 24, PATCH = 6, CLASSES = 3, TRAINED = 96, TRIED = 18 };

#define CONVOLUTIONS \
    "conv1 = conv out=8 kernel=3 stride=2 pad=1 bias=no\nbn1 = batchnorm\nrelu1 = relu\n" \
    "conv2 = conv out=8 kernel=3 stride=2 pad=1\nrelu2 = relu\n"
#define POOLED_HEAD "[model.cls_head]\npool = avgpool\nflat = flatten\nfc = linear out=classes\n"
#define TRANSFORMER \
    "embed = conv out=16 kernel=4 stride=4\npatches = tokens\ncls_token = tensor std=0.02\n" \
    "tokens = concat from=cls_token with=patches axis=tokens\n" \
    "blocks = transformer heads=2 mlp=2x repeat=2\nnorm = layernorm\n[model.cls_head]\n"

/* Of the centre of a patch or of a map's strongest evidence, where a picture's sides are 1. */
typedef struct point {
    double y, x;
} point;

static point paint_patch(picture canvas, int top, int left, int class, int level)
{
    for (int y = top; y < top + PATCH; y++)
        for (int x = left; x < left + PATCH; x++)
            for (int c = 0; c < 3; c++)
                pixel(canvas, y, x)[c] = (uint8_t)(c == class ? level : 255 - level);
    return (point){(top + PATCH / 2.0) / canvas.height, (left + PATCH / 2.0) / canvas.width};
}

static picture faint_noise(int height, int width, int seed)
{
    const picture noise = noise_picture(height, width, 3, seed);

    for (int i = 0; i < height * width * 3; i++)
        noise.bytes[i] = (uint8_t)(96 + noise.bytes[i] / 4);
    return noise;
}

static point write_sample(const char *path, int class, int seed)
{
    const picture canvas = faint_noise(SIDE, SIDE, seed);
    const uint64_t draw = rn_scramble((uint64_t)seed + 1), room = SIDE - PATCH + 1;
    const point place =
        paint_patch(canvas, (int)(draw % room), (int)(draw / room % room), class, 255);

    write_picture(path, canvas);
    return place;
}

static void train(const char *layers, const char *overrides)
{
    for (int i = 0; i < TRAINED && !exists("model.ini") && !exists("clips"); i++)
        write_sample(text("patches/%d/%d.bmp", i % CLASSES, i), i % CLASSES, i);
    write_file("model.ini",
               text("[config]\nbase = runner://models/blocks/transformer.ini\n"
                    "[run]\nbackend = %s\nthreads = 1\n"
                    "[data]\ntrain = patches\nsize = %d\ncrop_ratio = 1\n"
                    "[train]\nepochs = 12\nbatch = 16\noptimizer = adamw\nlr = 0.01\n"
                    "[hook.checkpoint]\ninterval = 99\n[model.backbone]\n%s",
                    getenv("RUNNER_TEST_BACKEND") ? getenv("RUNNER_TEST_BACKEND") : "cpu", SIDE,
                    layers));
    succeeds("rm -rf run; runner train model.ini run.dir=run %s", overrides);
}

static picture read_map(const char *path)
{
    int height, width;
    uint8_t *bytes = stbi_load(path, &width, &height, NULL, 3);

    cr_assert(bytes, "%s is no picture", path);
    const picture map = blank_picture(height, width, 3);

    memcpy(map.bytes, bytes, (size_t)height * (size_t)width * 3);
    stbi_image_free(bytes);
    return map;
}

/* The picture beneath is grey, so it cancels. It is near zero where there is no tint. */
static int yellowness(picture map, int y, int x)
{
    return pixel(map, y, x)[0] - pixel(map, y, x)[2];
}

static point peak_of(picture map)
{
    int most = -255;
    point peak = {0};

    for (int y = 0; y < map.height; y++)
        for (int x = 0; x < map.width; x++)
            if (yellowness(map, y, x) > most) {
                most = yellowness(map, y, x);
                peak = (point){(y + 0.5) / map.height, (x + 0.5) / map.width};
            }
    return peak;
}

static json_t *answers(const char *arguments)
{
    return parse_json(
        succeeds("runner predict run --json %s >lines && echo \"[$(paste -sd, lines)]\"", arguments)
            .out);
}

static picture map_of(const json_t *all, int position)
{
    return read_map(string(json_array_get(all, (size_t)position), "heat_map"));
}

static bool is_on_patch(point peak, point patch, int height, int width)
{
    return fabs(peak.y - patch.y) * height <= PATCH / 2.0 + 1 &&
           fabs(peak.x - patch.x) * width <= PATCH / 2.0 + 1;
}

/* By chance, one peak in nine would be. */
static void assert_finds_patches(const char *layers, const char *overrides)
{
    point places[TRIED];
    int found = 0;

    train(layers, overrides);
    for (int i = 0; i < TRIED; i++)
        places[i] = write_sample(text("new/%02d.bmp", i), i % CLASSES, TRAINED + i);
    const json_t *all = answers("new --explain maps");

    for (int i = 0; i < TRIED; i++)
        found += is_on_patch(peak_of(map_of(all, i)), places[i], SIDE, SIDE);
    cr_expect_geq(found, TRIED - 3, "only %d of %d with:\n%s", found, TRIED, layers);
}

Test(heat_maps, find_the_patch_in_convolutional_networks)
{
    assert_finds_patches(CONVOLUTIONS POOLED_HEAD, "");
    assert_finds_patches(CONVOLUTIONS "[model.cls_head]\nflat = flatten\nfc = linear out=classes\n",
                         "hook.gpu_normalize.enabled=yes");
    /* As in ConvNeXt and MobileNetV3. */
    assert_finds_patches(CONVOLUTIONS "squeeze = avgpool\ngate = conv out=8 kernel=1\n"
                                      "open = sigmoid\nexcite = multiply from=relu2 with=open\n"
                                      "[model.cls_head]\npool = avgpool\nnorm = layernorm\n"
                                      "flat = flatten\nfc = linear out=classes\n",
                         "");
    /* Its last grid is too small to tell anything. */
    assert_finds_patches(CONVOLUTIONS "conv3 = conv out=8 kernel=3 stride=3\n" POOLED_HEAD, "");
}

Test(heat_maps, find_the_patch_in_transformers)
{
    assert_finds_patches(TRANSFORMER "pool = pick count=1\nfc = linear out=classes\n", "");
    assert_finds_patches(TRANSFORMER "pool = pick first=1\nfc = linear out=classes\n", "");
}

Test(heat_maps, find_the_patch_through_a_head_that_reads_earlier_layers)
{
    assert_finds_patches(TRANSFORMER "pool = pick count=1\nearly = pick from=blocks.0 first=1\n"
                                     "both = concat with=pool\nfc = linear out=classes\n",
                         "");
    /* Here the last grid is silent, and the earlier one is finer. */
    assert_finds_patches(CONVOLUTIONS "mute = scale value=0\n[model.cls_head]\npool = avgpool\n"
                                      "early = avgpool from=relu1\nboth = concat with=pool\n"
                                      "flat = flatten\nfc = linear out=classes\n",
                         "model.freeze=mute model.freeze_random=yes");
}

Test(heat_maps, show_the_predicted_class_and_not_its_rival)
{
    point places[CLASSES][CLASSES];

    train(CONVOLUTIONS POOLED_HEAD, "");
    for (int i = 0; i < CLASSES; i++) {
        const picture canvas = faint_noise(SIDE, SIDE, i);

        for (int class = 0; class < CLASSES; class ++)
            places[i][class] = paint_patch(canvas, 1 + 8 * class, 1 + (class + i) % 2 * 14, class,
                                           class == i ? 255 : 190);
        write_picture(text("new/%d.png", i), canvas);
    }
    const json_t *all = answers("new --explain maps");

    for (int i = 0; i < CLASSES; i++) {
        const picture map = map_of(all, i);
        const point rival = places[i][(i + 1) % CLASSES];

        assert_same(string(json_array_get(all, (size_t)i), "label"), text("%d", i));
        cr_expect(is_on_patch(peak_of(map), places[i][i], SIDE, SIDE));
        cr_expect_lt(yellowness(map, (int)(rival.y * map.height), (int)(rival.x * map.width)), -40);
    }
}

Test(heat_maps, lie_on_the_whole_picture_however_it_was_resized)
{
    const struct {
        const char *options;
        int patch_at, unseen_until; /* columns of 48 */
    } cases[] = {{"data.resize=crop", 28, 12},
                 {"data.resize=crop data.crop_ratio=0.75", 15, 15},
                 {"data.resize=pad", 40, 0},
                 {"data.resize=stretch", 2, 0}};

    /* This model has seen black bars, and does not mind a patch of another shape. */
    train("conv = conv out=16 kernel=2 stride=2\n" POOLED_HEAD,
          "model.cls_head.pool=maxpool data.pad=2");
    for (size_t i = 0; i < COUNT(cases); i++) {
        const picture wide = faint_noise(SIDE, 2 * SIDE, 1);
        const point place = paint_patch(wide, 4, cases[i].patch_at, 0, 255);

        write_picture("wide.png", wide);
        const picture map =
            map_of(answers(text("wide.png --explain maps %s", cases[i].options)), 0);
        const int edge = cases[i].unseen_until * map.width / wide.width, row = map.height * 3 / 4;

        assert_near(map.width, 2 * map.height, 0);
        cr_expect(is_on_patch(peak_of(map), place, SIDE, 2 * SIDE), "%s", cases[i].options);
        cr_expect(!edge || abs(yellowness(map, row, edge - 3)) < 10, "%s", cases[i].options);
        cr_expect_lt(yellowness(map, row, edge + 3), -40, "%s", cases[i].options);
    }
}

Test(heat_maps, show_the_frame_and_the_place_in_a_clip)
{
    point place = {0};

    for (int i = 0; i < 4 * 48; i++) {
        const int clip = i / 4;
        const char *path = text("clips/%d/%d/%d.bmp", clip % CLASSES, clip, i % 4);

        if (i % 4 == clip % 4)
            place = write_sample(path, clip % CLASSES, i);
        else
            write_picture(path, faint_noise(SIDE, SIDE, i));
    }
    train(CONVOLUTIONS POOLED_HEAD, "data.train=clips data.frames=4 data.clip_readers=");
    const picture map = map_of(answers("clips/2/47 --explain maps data.clip_readers="), 0);

    assert_near(map.height, 4 * map.width, 0);
    cr_assert(is_on_patch(peak_of(map), (point){(3 + place.y) / 4, place.x}, 4 * SIDE, SIDE));
}

Test(heat_maps, change_no_prediction)
{
    const char *layers[] = {CONVOLUTIONS POOLED_HEAD,
                            TRANSFORMER "pool = pick count=1\nfc = linear out=classes\n"};
    const char *modes[] = {"--features", "--tta hook.tta.flip=yes"};

    for (size_t i = 0; i < COUNT(layers); i++) {
        const char *command = text("runner predict run patches/1 --json --top 3 %s", modes[i]);

        train(layers[i], "train.epochs=1");
        assert_same(succeeds("%s train.eval_batch=7 --explain maps | "
                             "sed 's/, \"heat_map\": \"[^\"]*\"//'",
                             command)
                        .out,
                    succeeds("%s train.eval_batch=7", command).out);
        assert_same(succeeds("ls maps | wc -l; rm -r maps").out, "32\n");
    }
}

Test(heat_maps, have_names_of_their_own_and_replace_only_heat_maps)
{
    train(CONVOLUTIONS POOLED_HEAD, "train.epochs=1");
    write_sample("in/a/x.png", 0, 1);
    write_sample("in/a/x.jpg", 1, 2);
    write_sample("in/b/x.png", 2, 3);
    write_sample(text("in/b/%0250d.png", 0), 2, 4);
    const char *both = "in --explain in/maps --sort 'in/sorted, at last' --copy";
    const json_t *first = answers(both);
    const char *taken = string(json_array_get(first, 1), "heat_map");

    assert_has(read_file(".err"), "wrote 4 heat maps");
    assert_has(taken, "/in/maps/x-");
    cr_assert(json_equal(answers(both), first));
    assert_same(succeeds("ls in/maps | wc -l").out, "4\n");

    succeeds("cp in/a/x.jpg '%s'", taken);
    assert_lacks(succeeds("runner predict run in/a --explain in/maps --csv").out, taken);
    succeeds("cmp in/a/x.jpg '%s'", taken);
    assert_same(succeeds("runner predict run in/a --explain in/maps").out,
                succeeds("runner predict run in/a").out);
}

Test(heat_maps, are_made_for_the_samples_of_a_set_and_refuse_a_bad_folder)
{
    succeeds("runner train tiny.ini run.dir=run train.epochs=1");
    succeeds("runner --explain maps predict run val-images-idx3-ubyte");
    assert_same(succeeds("ls maps | wc -l").out, "23\n");
    fails(2, "--explain needs a value", "runner predict run val-images-idx3-ubyte --explain");
    fails(2, "--explain needs a folder", "runner predict run maps --explain tiny.ini");
    fails(2, "a folder of its own", "runner predict run maps --explain maps/");
    fails(1, "Not a directory", "runner predict run val-images-idx3-ubyte --explain tiny.ini/maps");
    assert_same(succeeds("runner --explain config tiny.ini").out,
                succeeds("runner config --explain tiny.ini").out);
}
