#include "clips.h"

void prepare_clip_model(bool reads_videos)
{
    write_file("clips.ini", text("[config]\nbase = tiny.ini\n"
                                 "[data]\ntrain = clips\nval =\nclasses = a, b\nframes = 8\nsize = "
                                 "4\nmean = 0\nstd = 1\n%s"
                                 "[model.backbone]\npool1 = avgpool\n"
                                 "[train]\nepochs = 1\nshuffle = no\n",
                                 reads_videos ? "" : "clip_readers =\n"));
    write_picture("first/a/clip/1.png", noise_picture(4, 4, 3, 1));
    succeeds("runner train clips.ini data.train=first data.clip_readers= run.dir=start && "
             "mv start/last.safetensors weights");
}

void write_frames(const char *folder, int count, int height, int width, int seed)
{
    for (int i = 0; i < count; i++)
        write_picture(text("%s/%d.png", folder, i),
                      noise_picture(height, width, 3, seed * 1000 + i));
}
