/* Videos in which a frame is hard to find, each against ffmpeg. */
#include "clips.h"
#include "frames.h"

#include <stdio.h>
#include <time.h>

SUITE(frame_order);

#define PATTERN FFMPEG "-f lavfi -i testsrc2=s=64x48:d=2 -threads 1 "
#define X264 "-preset veryfast -x264-params scenecut=0:b-adapt=0:"

static void check(const char *path)
{
    const char *fault = compare_with_ffmpeg(path, "null", 1);

    cr_assert_null(fault, "%s: %s", path, fault);
}

static const char *next_frame_start(const char *from, const char *end)
{
    const char *found = memmem(from, (size_t)(end - from), "\0\0\1\xb6", 4);

    return found ? found : end;
}

static void write_ivf_packet(FILE *file, const void *bytes, size_t size, int number)
{
    const uint8_t header[12] = {(uint8_t)size, (uint8_t)(size >> 8), 0, 0, (uint8_t)number};

    fwrite(header, 1, sizeof header, file);
    fwrite(bytes, 1, size, file);
}

/* As DivX and Xvid do: a B-frame shares the packet of the frame before, and an empty frame takes
 * its place. The stream names its encoder in a way that says so. */
static void pack_b_frames(const char *stream, const char *ivf)
{
    static const char header[32] = "DKIF\0\0 \0DX50@\0000\0\x19\0\0\0\1";
    static const char encoder[] = "DivX503b1393p", empty[] = "\0\0\1\xb6\x50\x4f";
    size_t size;
    char *bytes = read_bytes(stream, &size);
    const char *end = bytes + size, *start = bytes;
    FILE *file = fopen(ivf, "w");
    int number = 0;

    for (char *name; (name = memmem(bytes, size, "Lavc", 4));)
        memcpy(name, encoder, sizeof encoder - 1);
    fwrite(header, 1, sizeof header, file);
    while (start < end) {
        const char *next = next_frame_start(next_frame_start(start, end) + 4, end);
        const bool has_b_frame = next < end && (next[4] & 0xc0) == 0x80;

        if (has_b_frame)
            next = next_frame_start(next + 4, end);
        write_ivf_packet(file, start, (size_t)(next - start), number++);
        if (has_b_frame)
            write_ivf_packet(file, empty, sizeof empty - 1, number++);
        start = next;
    }
    fclose(file);
}

Test(frame_order, mpeg4_with_open_gops_and_packed_b_frames)
{
    load_clip_reader("video");
    succeeds(PATTERN "-c:v mpeg4 -q 3 -g 12 -bf 1 -f m4v plain.m4v "
                     "-c:v mpeg4 -q 3 -g 12 -bf 2 -vtag XVID open.avi "
                     "-c:v mpeg4 -q 3 -g 12 -bf 2 -flags +ildct+ilme interlaced.mp4");
    pack_b_frames("plain.m4v", "packed.ivf");
    succeeds(FFMPEG "-i packed.ivf -c copy packed.avi");
    assert_has(succeeds("ffmpeg -nostdin -i packed.avi -f null -").err, "packed B-frames");
    check("open.avi");
    check("packed.avi");
    check("interlaced.mp4");
}

Test(frame_order, intra_refresh_has_marked_frames_that_are_no_start)
{
    load_clip_reader("video");
    succeeds(PATTERN X264 "keyint=10:intra-refresh=1:bframes=0 whole.mp4");
    succeeds(FFMPEG "-i whole.mp4 -ss 0.3 -c copy cut.mkv");
    check("whole.mp4");
    check("cut.mkv");
}

Test(frame_order, b_frames_whose_container_has_no_times_for_them)
{
    load_clip_reader("video");
    succeeds(PATTERN X264 "keyint=14:open-gop=1 raw.h264");
    succeeds(FFMPEG "-i raw.h264 -c copy copy.mp4 -c copy copy.avi");
    check("copy.mp4");
    check("copy.avi");
}

Test(frame_order, the_last_frames_after_an_open_gop_are_not_lost)
{
    load_clip_reader("video");
    succeeds(PATTERN X264 "keyint=14:open-gop=1 -frames 32 open.mp4");
    check("open.mp4");
}

Test(frame_order, palettes_are_kept)
{
    load_clip_reader("video");
    succeeds(PATTERN "-c:v rawvideo -pix_fmt pal8 one.avi "
                     "-vf split[a][b],[b]palettegen=stats_mode=single[p],[a][p]paletteuse=new=1 "
                     "-frames 12 -c:v rawvideo each.avi");
    check("one.avi");
    check("each.avi");
}

Test(frame_order, an_edit_list_may_show_a_gop_twice)
{
    load_clip_reader("video");
    succeeds(PATTERN X264 "keyint=100 -output_ts_offset 1 -video_track_timescale 1000 edits.mp4");
    set_edits("edits.mp4", (int[]){200, 600, 1200, 600});
    check("edits.mp4");
}

Test(frame_order, videos_that_were_joined_without_decoding)
{
    load_clip_reader("video");
    succeeds(PATTERN "-crf 15 " X264 "keyint=12:open-gop=1:cabac=0 fine.mp4 -crf 30 " X264
                     "keyint=12:open-gop=1:cabac=0 coarse.mp4 -c:v libx265 -preset ultrafast "
                     "-x265-params log-level=none:pools=none:keyint=12 whole.ts");
    write_file("parts", "file fine.mp4\nfile coarse.mp4\n");
    succeeds(FFMPEG "-f concat -i parts -c copy settings.mp4 && " FFMPEG
                    "-ss 0.6 -i whole.ts -c copy cut.ts && cat cut.ts cut.ts >cuts.ts");
    check("settings.mp4");
    check("cuts.ts");
}

Test(frame_order, damaged_frames_depend_on_the_file_alone)
{
    const char *const paths[] = {"closed.mp4", "open.ts", "mpeg2.mpg", "mpeg4.avi"};

    load_clip_reader("video");
    succeeds(PATTERN X264 "keyint=20 closed.mp4 -c:v libx264 " X264 "keyint=14:open-gop=1 open.ts "
                          "-c:v mpeg2video -bf 2 mpeg2.mpg -c:v mpeg4 mpeg4.avi");
    for (int seed = 0; seed < 24; seed++) {
        const char *path = paths[(size_t)seed % COUNT(paths)];
        const char *fault = compare_when_damaged(path, seed);

        cr_assert_null(fault, "%s, seed %d: %s", path, seed, fault);
    }
}

/* Three of the clips fit the cache, and which three depends on where the run starts. */
Test(frame_order, a_resume_is_exact_with_damaged_videos)
{
    const char *job = "runner train clips.ini data.size=48,64 data.frames=4 data.cache_mib=1 "
                      "train.batch=2 train.epochs=4 train.shuffle=yes hook.checkpoint.keep=0";

    load_clip_reader("video");
    prepare_clip_model(true);
    succeeds("mkdir -p clips/a clips/b; " PATTERN X264 "keyint=10 -frames 32 sound.mp4");
    for (int i = 0; i < 8; i++)
        write_damaged("sound.mp4", text("clips/%c/%d.mp4", "ab"[i % 2], i), i);
    assert_has(succeeds("%s run.dir=whole", job).err, "damaged");
    succeeds("mkdir resumed; cp whole/epoch_2.safetensors resumed; %s run.dir=resumed --resume",
             job);
    assert_near(checkpoint_difference("resumed/last.safetensors", "whole/last.safetensors", false),
                0, 0);
}

/* In processor time, at the best of a few tries. */
static double cost_of_last_frame(const char *path)
{
    double least = INFINITY;

    for (int tries = 0; tries < 3; tries++) {
        /* A copy is new to the reader, which remembers what it found out about some files. */
        const char *copy = text("%d-%s", tries, path);
        film video;

        succeeds("cp %s %s", path, copy);
        const clock_t start = clock();

        cr_assert(open_film(&video, copy) && read_film(&video, video.clip.frames - 1));
        close_film(&video);
        least = fmin(least, (double)(clock() - start));
    }
    return least;
}

Test(frame_order, ordinary_videos_are_not_decoded_from_their_start)
{
    const char *const kinds[][2] = {
        {"mp4", "libx264 -preset veryfast"},
        {"mov", "libx265 -preset ultrafast -x265-params log-level=none:pools=none"},
        {"webm", "libvpx-vp9 -deadline realtime -cpu-used 8"},
    };

    load_clip_reader("video");
    for (size_t i = 0; i < COUNT(kinds); i++) {
        const char *type = kinds[i][0];

        succeeds(FFMPEG "-f lavfi -i testsrc2=s=320x240:d=0.4 -threads 1 -c:v %s part.%s && " FFMPEG
                        "-stream_loop 59 -i part.%s -c copy long.%s",
                 kinds[i][1], type, type, type);
        /* Decoding it all would take about 60 times as long as its first part. */
        cr_assert_lt(cost_of_last_frame(text("long.%s", type)),
                     12 * cost_of_last_frame(text("part.%s", type)), "%s", kinds[i][1]);
    }
}
