/* Frame N is ffmpeg's frame N, in any order of reading, over a seeded matrix of generated files.
 * The tests take one share of the matrix, and `make video-matrix` takes each in turn. */
#include "frames.h"

#include <runner/random.h>

#include <stdio.h>

SUITE(video_matrix);

/* Each list is separated by bars. Every container is tried with every structure. */
typedef struct codec {
    const char *encoder, *containers, *structures, *pixel_formats;
} codec;

#define X264 "-x264-params scenecut=0:b-adapt=0:"
#define X265 "-x265-params log-level=none:pools=none:frame-threads=1:scenecut=0:b-adapt=0:"
#define MPEG_GOPS "-g 12|-g 12 -bf 2|-g 9 -bf 3 -flags +cgop -sc_threshold 1000000000|-g 1|-g 600"
#define INTERLACED "-g 12 -bf 2 -flags +ildct+ilme -top 1"

static const codec codecs[] = {
    {"libx264 -preset veryfast", "mp4|mov|mkv|avi|ts|mpg|flv|3gp|h264",
     X264 "keyint=12:bframes=0|" X264 "keyint=12:bframes=2:b-pyramid=none|" X264
          "keyint=14:bframes=3:open-gop=1|" X264 "keyint=20:bframes=7:ref=5:open-gop=1|" X264
          "keyint=12:intra-refresh=1:bframes=0|" X264 "keyint=12:intra-refresh=1:bframes=2|" X264
          "keyint=1|" X264 "keyint=infinite|" X264 "keyint=12:tff=1:slices=2",
     "yuv420p|yuv420p|yuvj420p|yuv422p|yuv444p|yuv420p10le|gray"},
    {"libx265 -preset ultrafast", "mp4|mkv|ts|hevc",
     X265 "keyint=12:open-gop=0|" X265 "keyint=14:bframes=4|" X265
          "keyint=12:min-keyint=12:open-gop=0:radl=2|" X265 "keyint=12:intra-refresh=1|" X265
          "keyint=1|" X265 "keyint=-1|" X265 "keyint=16:bframes=3:temporal-layers=1",
     "yuv420p|yuv420p10le|yuv444p|gray"},
    {"mpeg4 -q 4", "mp4|avi|mkv|ts|3gp|m4v", MPEG_GOPS "|" INTERLACED, "yuv420p"},
    {"libxvid -q 4", "avi|mp4|mkv", "-g 12|-g 12 -bf 1|-g 15 -bf 2|-g 12 -gmc 1 -flags +qpel",
     "yuv420p"},
    {"mpeg1video -q 4", "mpg|avi|mkv|m1v", MPEG_GOPS, "yuv420p"},
    {"mpeg2video -q 4", "mpg|vob|ts|mov|mkv|m2v|mxf", MPEG_GOPS "|" INTERLACED, "yuv420p|yuv422p"},
    {"libvpx -cpu-used 8", "webm|avi|ivf", "-g 12|-g 600|-g 25 -auto-alt-ref 1 -pass 2", "yuv420p"},
    {"libvpx-vp9 -cpu-used 5", "webm|mp4|ivf", "-g 12|-g 600|-g 25 -auto-alt-ref 1 -pass 2",
     "yuv420p|yuv444p|yuv420p10le|gbrp"},
    {"libaom-av1 -cpu-used 8 -usage realtime", "mp4|webm|ivf|obu", "-g 12|-g 600",
     "yuv420p|yuv420p10le|gray"},
    {"libsvtav1 -preset 12", "mp4|mkv", "-g 16|-g 16 -svtav1-params irefresh-type=1", "yuv420p"},
    {"mjpeg", "avi|mov|mkv|mjpeg", "-q 4", "yuvj420p|yuvj422p|yuvj444p"},
    {"prores_ks", "mov|mkv", "-g 1|-flags +ildct", "yuv422p10le|yuva444p10le"},
    {"ffv1", "mkv|avi|nut", "-g 1|-g 12 -level 3",
     "yuv420p|yuv410p|gray|gray16le|bgr0|yuv444p12le"},
    {"wmv1 -q 4", "wmv|avi", "-g 12", "yuv420p"},
    {"wmv2 -q 4", "wmv|avi|mkv", "-g 12|-g 600", "yuv420p"},
    {"msmpeg4 -q 4", "wmv|avi", "-g 12", "yuv420p"},
    {"flv -q 4", "flv", "-g 12|-g 600", "yuv420p"},
    {"h263 -q 4 -s 128x96 -aspect 4:3", "mov|avi", "-g 12", "yuv420p"},
    {"libtheora -q 6", "ogv|mkv", "-g 12|-g 600", "yuv420p|yuv444p"},
    {"gif", "gif", "-gifflags 0|-gifflags +offsetting+transdiff", "rgb8|pal8"},
    {"apng", "apng", "-g 12", "rgb24|rgba|gray"},
    {"png", "mov|avi", "-g 1", "rgb24|pal8"},
    {"rawvideo", "avi|nut", "-g 1", "pal8|bgr24|yuyv422|gray"},
    {"rawvideo", "avi|mov", "-g 1", "pal8"},
    {"wrapped_avframe", "y4m", "-g 1", "yuv420p|gray"},
    {"qtrle", "mov", "-g 12", "rgb24|argb|gray"},
    {"msvideo1", "avi", "-g 12", "rgb555le"},
    {"zmbv", "avi", "-keyint_min 12", "pal8|bgr0"},
    {"huffyuv", "avi", "-g 1", "yuv422p|rgb24"},
};

/* What is done to a file as it is made, and afterwards by a copy that does not decode it. */
typedef struct twist {
    const char *filter, *options;
    const char *before_copy, *copy;
    const char *turn;       /* the filter that shows it upright */
    const char *containers; /* if not all */
    bool has_sound, has_two_edits;
} twist;

static const twist twists[] = {
    {.filter = "select=lt(n\\,20)+not(mod(n\\,3))", .options = "$FPS_MODE vfr"},
    {.filter = "loop=8:1:20"}, /* a still stretch, for which encoders skip frames */
    {.filter = "scale=70:66,setsar=1"},
    {.filter = "scale=67:65,setsar=1", .containers = "webm|ivf|ogv|gif|apng|mjpeg|nut|y4m"},
    {.filter = "scale=out_range=pc", .options = "-color_range pc", .containers = "mp4|mkv|webm|ts"},
    {.filter = "scale=out_color_matrix=bt709",
     .options = "-colorspace bt709",
     .containers = "mp4|mov|mkv|webm|ts"},
    {.has_sound = true, .containers = "mp4|mov|mkv|avi|ts|mpg|vob|flv|wmv|ogv"},
    {.options = "-movflags frag_keyframe+empty_moov", .containers = "mp4|mov"},
    {.options = "-live 1", .containers = "mkv|webm"},
    {.copy = "-metadata:s:v rotate=90", .turn = "transpose=cclock", .containers = "mp4|mov"},
    {.before_copy = "-ss 0.7", .copy = "-t 1"},
    {.copy = "-ss 0.3"},
    {.copy = "-ss 0.3 -copyinkf"},
    {.before_copy = "-stream_loop 1", .copy = ""},
    {.copy = "-output_ts_offset 1 -video_track_timescale 1000",
     .has_two_edits = true,
     .containers = "mp4|mov|3gp"},
};

enum { TWISTS_EACH = 2, QUICK_SHARES = 23 };

static int count_of(const char *list)
{
    return occurrences(list, "|") + 1;
}

static const char *item_of(const char *list, int64_t position)
{
    for (; position > 0; position--)
        list = strchr(list, '|') + 1;
    return text("%.*s", (int)strcspn(list, "|"), list);
}

static const twist *draw_twist(rn_random *random, const char *container)
{
    for (;;) {
        const twist *drawn = &twists[rn_below(random, COUNT(twists))];

        if (!drawn->containers || strstr(text("|%s|", drawn->containers), text("|%s|", container)))
            return drawn;
    }
}

/* The command that makes case.CONTAINER. */
static const char *recipe(const char *encoding, const twist *twist, const char *container)
{
    const char *format = strcmp(container, "m4v") == 0 ? "-f m4v" : "";
    const char *encode = text(
        FFMPEG "-f lavfi -i testsrc2=s=80x64:d=2.2 %s -vf '%s' -threads 1 -c:v %s %s",
        twist->has_sound ? "-f lavfi -i sine=d=2.2" : "", twist->filter ? twist->filter : "null",
        encoding, twist->options ? twist->options : "");
    const char *make = strstr(encoding, "-pass 2")
                           ? text("%s -pass 1 first.%s && %s", encode, container, encode)
                           : encode;

    if (!twist->copy)
        return text("%s %s case.%s", make, format, container);
    return text("%s %s whole.%s && " FFMPEG "%s -i whole.%s -c copy %s %s case.%s", make, format,
                container, twist->before_copy ? twist->before_copy : "", container, twist->copy,
                format, container);
}

static struct {
    int tried, unmade, wrong;
} tally;

static void try_case(const codec *codec, const char *container, const char *structure,
                     bool is_twisted, int seed)
{
    static const twist plain;
    rn_random random = rn_random_for(seed, "case", 0, 0);
    const twist *twist = is_twisted ? draw_twist(&random, container) : &plain;
    const char *format =
        item_of(codec->pixel_formats, rn_below(&random, count_of(codec->pixel_formats)));
    const char *command =
        recipe(text("%s %s -pix_fmt %s", codec->encoder, structure, format), twist, container);
    const char *path = text("case.%s", container);

    /* This ffmpeg may lack the encoder, or be unable to copy such a stream. */
    if (shell("rm -f *case.*; %s && test -s %s", command, path).status != 0) {
        tally.unmade++;
        return;
    }
    if (twist->has_two_edits)
        set_edits(path,
                  (int[]){(int)rn_below(&random, 600), 500, (int)rn_below(&random, 1400), 600});
    const char *fault = compare_with_ffmpeg(path, twist->turn ? twist->turn : "null", seed);

    if (!fault)
        fault = compare_when_damaged(path, seed);
    if (fault)
        fprintf(stderr, "case %d: %s: %s\n", seed, fault, command);
    tally.tried++;
    tally.wrong += fault != NULL;
}

static int setting(const char *name, int otherwise)
{
    const char *value = getenv(name);

    return value ? (int)strtol(value, NULL, 10) : otherwise;
}

Test(video_matrix, every_frame_is_ffmpegs_in_any_order)
{
    const int share = setting("VIDEO_SHARE", 0), shares = setting("VIDEO_SHARES", QUICK_SHARES);
    int seed = setting("VIDEO_SEED", 0) * 10000;

    load_clip_reader("video");
    for (const codec *codec = codecs; codec < codecs + COUNT(codecs); codec++)
        for (int c = 0; c < count_of(codec->containers); c++)
            for (int s = 0; s < count_of(codec->structures); s++)
                for (int variant = 0; variant <= TWISTS_EACH; variant++)
                    if (++seed % shares == share)
                        try_case(codec, item_of(codec->containers, c),
                                 item_of(codec->structures, s), variant > 0, seed);
    fprintf(stderr, "%d videos, %d wrong; %d could not be made\n", tally.tried, tally.wrong,
            tally.unmade);
    cr_assert_eq(tally.wrong, 0);
    cr_assert_gt(tally.tried, 4 * tally.unmade);
}
