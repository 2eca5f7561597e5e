/* Each limit of docs/limits.md, just past it and far past it, in 1 GiB of address space. With
 * RUNNER_TEST_TIMED set, as by `make scale`, each refusal must also take less than a second. */
#include "capped.h"
#include "clips.h"
#include "forged.h"

#include <arpa/inet.h>

SUITE(limits);

#define ON_ONE_PHOTO TRAIN_ON_PHOTOS "data.classes=a,b "

/* ---- Configs ---- */

#define READ_CONFIG "runner config big.ini"

Test(limits, the_size_of_a_config)
{
    accepted("yes '; padding' | head -c 1048576 | runner config /dev/stdin");
    BOTH(bytes, (1 << 20) + 1, 1L << 40) {
        succeeds("truncate -s %ld big.ini", *bytes);
        refused(2, "big.ini is larger than the limit of 1 MiB", READ_CONFIG);
    }
    refused(2, "larger than the limit of 1 MiB", "yes '; padding' | runner config /dev/stdin");
    BOTH(lines, 9, 17) {
        succeeds("for i in $(seq %ld); do printf '[hook.%%d]\\ntype = report\\nbest = "
                 "%%060000d\\n' $i 0; done >big.ini",
                 *lines);
        refused(2, "the resolved config is larger than the limit of 0.5 MiB",
                "runner plan big.ini");
    }
}

Test(limits, the_lines_sections_and_keys_of_a_config)
{
    write_file("big.ini", text("[data]\nclasses = %065526d\n", 1));
    accepted(READ_CONFIG);
    BOTH(bytes, 65537, 1000000) {
        write_file("big.ini", text("[data]\nclasses = %0*d\n", (int)*bytes - 10, 1));
        refused(2, "big.ini:2: the line is longer than the limit of 65536 bytes", READ_CONFIG);
    }
    BOTH(bytes, 49, 60000) {
        write_file("big.ini", text("[hook.%0*d]\n", (int)*bytes - 5, 1));
        refused(2, "big.ini:1: a section's name must have 1 to 48 characters", READ_CONFIG);
    }
    BOTH(sections, 257, 60000) {
        succeeds("seq -f '[model.m%%g]' %ld >big.ini", *sections);
        refused(2, "big.ini:257: more than the limit of 256 sections", READ_CONFIG);
    }
    BOTH(keys, 2049, 70000) {
        succeeds("{ echo '[model.m]'; seq -f 'r%%g = relu' %ld; } >big.ini", *keys);
        refused(2, "big.ini:2050: more than the limit of 2048 keys", READ_CONFIG);
    }
}

Test(limits, the_files_and_folders_of_a_config)
{
    write_file("0.ini", "");
    write_file("wide0.ini", "");
    for (int i = 1; i <= 500; i++)
        write_file(text("%d.ini", i), text("[config]\nbase = %d.ini\n", i - 1));
    for (int i = 1; i <= 15; i++)
        write_file(text("wide%d.ini", i),
                   text("[config]\nbase = wide%1$d.ini, wide%1$d.ini, wide%1$d.ini\n", i - 1));
    accepted("runner config 16.ini");
    BOTH(depth, 17, 500)
        refused(2, "deeper than the limit of 16", text("runner config %ld.ini", *depth));
    write_file("big.ini", "[config]\nbase = 15.ini, 15.ini, 15.ini, 15.ini\n");
    refused(2, "more than the limit of 64 files", READ_CONFIG);
    refused(2, "more than the limit of 64 files", "runner config wide15.ini");
    BOTH(folders, 65, 10000)
        refused(2, "more than the limit of 64 folders",
                text("runner config tiny.ini run.plugin_path=$(seq -s, %ld)", *folders));
}

Test(limits, the_ranges_of_keys)
{
    const struct {
        const char *key;
        long most;
    } cases[] = {
        {"run.threads", 1024},     {"data.workers", 1024},       {"data.size", 16384},
        {"data.channels", 64},     {"data.frames", 4096},        {"data.max_pixels", 2000000000},
        {"train.batch", 10000000}, {"train.epochs", 1000000},    {"train.iters", 1000000000000},
        {"hook.tta.clips", 1024},  {"hook.logger.window", 1000},
    };

    for (size_t i = 0; i < COUNT(cases); i++)
        BOTH(value, cases[i].most + 1, INT64_MAX)
            refused(2, text("%s: expected a value in [", cases[i].key),
                    text(TRAIN "%s=%ld", cases[i].key, *value));
}

/* ---- Models and hooks ---- */

Test(limits, layers)
{
    succeeds("for m in a b; do echo [model.$m]; seq -f \"$m%%g = relu\" 2047; done >big.ini");
    succeeds("printf '[model.head]\\nflat = flatten\\nfc = linear out=classes\\n' >>big.ini");
    accepted("runner plan big.ini data.classes=2");
    refused(2, "more than the limit of 4096 layers",
            "runner plan big.ini data.classes=2 model.head.more=relu");
    succeeds("{ echo [model.m]; seq -f 's%%g = stage width=4 blocks=256' 2000; } >big.ini");
    refused(2, "more than the limit of 4096 layers", "runner plan big.ini data.classes=2");
    BOTH(bytes, 201, 3000) {
        write_file("big.ini", text("[model.m]\nr%0*d = relu\n", (int)*bytes - 1, 0));
        refused(2, "a name is longer than the limit of 200 bytes",
                "runner plan big.ini data.classes=2");
    }
    BOTH(side, 16, 4096)
        refused(2, "max pooling covers at most 255 positions",
                text(TRAIN "data.size=4096 'model.backbone.pool1=maxpool kernel=%ld'", *side));
}

Test(limits, models_and_batches_past_the_memory)
{
    if (!can_cap())
        cr_skip_test("this needs a limit on address space");
    BOTH(outputs, 1400000, 1000000000)
        refused(2, "smaller layers", text(TRAIN "'model.cls_head.drop=linear out=%ld'", *outputs));
    BOTH(side, 2048, 16384)
        refused(2, "a smaller train.batch",
                text(TRAIN "model.backbone.pool1=avgpool data.size=%ld", *side));
    refused(2, "too large for any memory",
            TRAIN "'model.backbone.conv1=conv out=1000000000 kernel=4096 pad=2048'");
    refused(2, "too large for",
            "runner bench tiny.ini train.batch=10000000 data.size=16384 data.frames=4096 "
            "data.channels=64 model.backbone.conv1=avgpool model.backbone.pool1=none");
    accepted(TRAIN "run.dir=run train.epochs=1 model.backbone.pool1=avgpool");
    BOTH(side, 768, 1536)
        refused(2, "batches of 20 views are too large for memory",
                text("runner predict run/last.safetensors val-images-idx3-ubyte data.size=%ld "
                     "--tta hook.tta.crops=ten hook.tta.scales=1,1.2 train.eval_batch=%ld",
                     *side, 768 * 8 / *side));
}

Test(limits, the_lists_of_hooks)
{
    const char *predict = "runner predict weights first --tta";

    prepare_clip_model(false);
    BOTH(count, 17, 5000) {
        refused(2, "expected from 1 to 16 scales",
                text("%s hook.tta.scales=$(yes 1 | head -%ld | paste -sd,)", predict, *count));
        refused(2, "expected 1 to 16 pairs",
                text(TRAIN "hook.multigrid.long_cycle_factors=$(yes 1:1 | head -%ld | paste -sd,)",
                     *count));
    }
    BOTH(count, 8, 5000)
        refused(2, "expected 1 to 7 numbers",
                text(TRAIN "hook.multigrid.short_cycle_factors=$(yes 1 | head -%ld | paste -sd,)",
                     *count));
    refused(2, "more than the limit of 1024 views",
            text("%s hook.tta.flip=yes hook.tta.clips=513", predict));
    refused(2, "more than the limit of 1024 views",
            text("%s hook.tta.crops=ten hook.tta.clips=1024", predict));
    BOTH(side, 16385, 1000000000)
        refused(2, "a hook planned an impossible batch, size, rate or momentum",
                text(TRAIN "hook.script.sizes=%ld", *side));
    BOTH(steps, 100000001, 1000000000000)
        refused(2, "hook 'script' plans each step, and a run of",
                text(TRAIN "hook.script.sizes=8 train.iters=%ld", *steps));
}

Test(limits, the_header_of_a_weights_file)
{
    BOTH(bytes, 100000001, 1L << 40) {
        write_bytes("big.safetensors", (long[]){*bytes, '{'}, 9);
        succeeds("truncate -s 200M big.safetensors");
        refused(1, "big.safetensors has a header past the limit of 100 MB",
                "runner inspect big.safetensors");
    }
    BOTH(axes, 9, 100000) {
        const char *header =
            text("{\"w\": {\"dtype\": \"U8\", \"data_offsets\": [0, 0], \"shape\": [%s]}}",
                 succeeds("yes 0 | head -%ld | paste -sd,", *axes).out);

        write_bytes("big.safetensors", &(uint64_t){strlen(header)}, 8);
        write_file("header", header);
        succeeds("cat header >>big.safetensors");
        refused(1, "tensor w: ", "runner inspect big.safetensors");
    }
}

/* ---- Data sets ---- */

Test(limits, lists_and_classes)
{
    const char *train = TRAIN "data.val= data.train=list.txt";

    write_photos("set", "a", 1, 1);
    BOTH(bytes, (1 << 30) + 1, 1L << 40) {
        succeeds("echo set/a/0.png a >list.txt; truncate -s %ld list.txt", *bytes);
        refused(1, "list.txt is larger than the limit of 1024 MiB", train);
    }
    BOTH(bytes, 8193, 10000000) {
        write_file("list.txt", text("set/a/0.png %0*d\n", (int)*bytes - 12, 1));
        refused(1, "list.txt:1: the line is longer than the limit of 8192 bytes", train);
    }
    BOTH(lines, 4129, is_timed() ? 10000 : 0) {
        succeeds("seq -f 'set/a/0.png,%%08128g' %ld >list.txt", *lines);
        refused(1, "list.txt:4129: the names of the classes are past the limit of 32 MiB", train);
    }
    BOTH(count, (1 << 22) + 1, INT64_MAX)
        refused(2, "expected from 1 to 4194304 classes", text(TRAIN "data.classes=%ld", *count));
}

static void write_idx_header(uint32_t count, uint32_t height, uint32_t width, uint32_t channels)
{
    write_bytes(
        "big-images",
        (uint32_t[]){htonl(0x804), htonl(count), htonl(height), htonl(width), htonl(channels)}, 20);
    write_bytes("big-labels", (uint32_t[]){htonl(0x801), htonl(1), 0}, 9);
}

Test(limits, idx_files)
{
    const char *train = TRAIN "data.val= data.train=big-images";

    BOTH(count, (1 << 14) + 1, UINT32_MAX) {
        write_idx_header((uint32_t)*count, 1024, 1024, 1);
        refused(1, "past the limit of 16 GiB", train);
    }
    BOTH(width, 16385, 10000000) {
        write_idx_header(1, 1, (uint32_t)*width, 1);
        succeeds("truncate -s +%ld big-images", *width);
        refused(2, "past the limit of 16384 a side", train);
    }
    BOTH(channels, 65, 10000000) {
        write_idx_header(1, 1, 1, (uint32_t)*channels);
        succeeds("truncate -s +%ld big-images", *channels);
        refused(1, "expected from 1 to 64 channels", train);
    }
}

/* ---- Pictures: small files that claim to be large ---- */

Test(limits, the_pixels_of_a_picture)
{
    const struct {
        const char *format;
        int longest;
    } cases[] = {{"png", 1000000000},
                 {"tif", 1000000000},
                 {"bmp", 16000000},
                 {"jpg", 65500},
                 {"webp", 16384}};

    for (size_t i = 0; i < COUNT(cases); i++)
        BOTH(side, 10001, cases[i].longest) {
            claim(cases[i].format, 10000, (int)*side);
            refused(1,
                    text("x.%s: %ld x 10000 pixels is past data.max_pixels = 100000000",
                         cases[i].format, *side),
                    ON_ONE_PHOTO);
        }
    BOTH(side, 1000001, 100000000) {
        claim("png", 1, (int)*side);
        refused(1, text("%ld x 1 pixels is past the limit of 1000000 a side", *side), ON_ONE_PHOTO);
    }
    BOTH(bytes, (1 << 30) + 1, 1L << 40) {
        succeeds("truncate -s %ld set/a/x.png", *bytes);
        refused(1, "x.png is larger than the limit of 1024 MiB", ON_ONE_PHOTO);
    }
}

Test(limits, pictures_that_cost_more_than_their_pixels)
{
    static const uint8_t scan[] = {0xff, 0xda, 0, 8, 1, 1, 0, 0, 0, 0, 0xff, 0};
    size_t size;

    BOTH(scans, 501, 100000) {
        claim("jpg", 10000, 10000);
        patch("set/a/x.jpg", "\xff\xc0", 1, "\xc2", 1);
        read_bytes("set/a/x.jpg", &size);
        insert("set/a/x.jpg", size - 2, scan, sizeof scan, *scans - 1);
        refused(1, "x.jpg: the JPEG has more than the limit of 500 scans", ON_ONE_PHOTO);
    }
    claim("tif", 16, 16);
    BOTH(tile, 10016, 1 << 20) {
        claim_tiff("set/a/x.tif", 16, 16, (int)*tile);
        refused(1, text("x.tif: %1$ld x %1$ld pixels is past data.max_pixels", *tile),
                ON_ONE_PHOTO);
    }
    claim("bmp", 10000, 10000);
    refused(1, "x.bmp: truncated or damaged BMP", ON_ONE_PHOTO);
    const char *chunk = inflating_text(&size);

    claim("png", 10001, 10000);
    insert("set/a/x.png", 33, chunk, size, 900);
    refused(1, "x.png: 10000 x 10001 pixels is past data.max_pixels", ON_ONE_PHOTO);
}

/* ---- Videos ---- */

Test(limits, videos)
{
    const char *ffmpeg = "ffmpeg -v error -y -f lavfi -i color=s=16x16:d=0.08";
    size_t size;

    if (!exists(BUILD_TREE "/plugins/video.la") || shell("command -v ffmpeg").status != 0)
        cr_skip_test("this needs FFmpeg");
    prepare_clip_model(true);
    /* An AVI file that was written to a pipe has no index, and goes on to the end of the file. */
    BOTH(frames, 200001, is_timed() ? 20000000 : 0) {
        succeeds("%s -c:v mjpeg -f avi - >long.avi", ffmpeg);
        read_bytes("long.avi", &size);
        insert("long.avi", size, "00dc\2\0\0\0..", 10, *frames - 2);
        refused(1, "long.avi: the video is longer than the limit of 200000 frames",
                "runner predict weights long.avi");
    }
    /* MPEG-2 keeps the high bits of each side in an extension. The AVI header still says 256. */
    BOTH(high, 2, 3)
        for (const char **path = (const char *[]){"large.avi", "large.m2v", NULL}; *path; path++) {
            succeeds("%s -vf scale=256:256,noise=alls=99 -q 1 -c:v mpeg2video %s", ffmpeg, *path);
            patch(*path, "\1\xb3", 2, "\x80\x08\x00", 3);
            patch(*path, "\1\xb5", 3, (uint8_t[]){0x8b, (*high & 1) << 7 | *high << 5}, 2);
            refused(1,
                    text("%1$s: %2$ld x %2$ld pixels is past data.max_pixels", *path,
                         *high * 4096 + 2048),
                    text("runner predict weights %s", *path));
        }
    BOTH(stretch, 9, 100) {
        succeeds("%s -vf setsar=%ld -c:v ffv1 wide.mkv", ffmpeg, *stretch);
        refused(1, "wide.mkv: its pixels have the impossible shape",
                "runner predict weights wide.mkv");
    }
}
