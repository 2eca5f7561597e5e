#include "formats.h"

#include "core/base/files.h"
#include "words.h"

#include <sys/stat.h>
#include <unistd.h>

static const char sidecars[] = "thm, lrv, lrf, thumb";

/* Most are TIFF files whose first page is a thumbnail. */
static const char raw_photos[] = "dng, cr2, cr3, crw, nef, nrw, arw, sr2, srf, raf, orf, rw2, rwl, "
                                 "pef, srw, x3f, 3fr, fff, iiq, erf, kdc, dcr, mef, mos, mrw, gpr";

static const char other_media[] =
    "jpg, jpeg, png, tif, tiff, webp, bmp, heic, heif, hif, avif, gif, apng, pnm, pbm, pgm, ppm, "
    "pam, pfm, jxl, jp2, j2k, jpf, jpx, jxr, mpo, tga, pcx, ico, psd, xcf, exr, hdr, dds, qoi, "
    "sgi, svg, raw, dcm, dicom, nii, fits, svs, ndpi, czi, nd2, lif, 3gp, 3g2, m2v, vob, mts, "
    "m2ts, "
    "flv, f4v, wmv, asf, ogv, mxf, dv, rm, rmvb, divx, qt, y4m, h264, h265, hevc, mjpeg, mjpg, "
    "insv, braw, r3d";

const char *why_not_a_sample(const readers *readers, const char *path)
{
    if (has_sample_extension(readers, path))
        return NULL;
    if (has_extension_in(path, sidecars))
        return "a camera's preview of another file";
    return has_extension_in(path, raw_photos)
               ? "a raw photo, of which only the thumbnail could be read; convert it first"
               : NULL;
}

bool has_media_extension(const readers *readers, const char *path)
{
    return has_sample_extension(readers, path) || has_extension_in(path, other_media) ||
           why_not_a_sample(readers, path);
}

/* A mask is made of flat regions, as a photo of someone who wears one is not. */
static bool is_flat(const readers *readers, const char *path)
{
    enum { LEAST_FLAT_PERCENT = 80 };
    canvas canvas = canvas_for(readers->settings);
    const rn_pixels *pixels = &canvas.sample.pixels;
    int64_t size = 0, repeats = 0;

    if (refuse_special_file(path) == RN_OK && decode_file(readers, path, &canvas) == RN_OK)
        size = pixels->height * pixels->width * pixels->channels;
    for (int64_t i = pixels->channels; i < size; i++)
        repeats += pixels->data[i] == pixels->data[i - pixels->channels];
    canvas_free(&canvas);
    forget_reason();
    return 100 * repeats > LEAST_FLAT_PERCENT * size;
}

bool is_mask(const readers *readers, const char *path, name_list neighbours)
{
    const char *name = last_component(path), *mark = strstr(name, "_mask");
    char picture[PATH_MAX];

    if (mark && strchr(mark, '.')) {
        snprintf(picture, sizeof picture, "%.*s%s", (int)(mark - path), path, strrchr(mark, '.'));
        return is_taken(picture) && is_flat(readers, path);
    }
    if (!is_called(name, "mask, masks, segmentation, segmentations, trimaps, groundtruth, gt"))
        return false;
    EACH(other, neighbours)
        if (is_called(*other, "image, images, img, imgs, frames") && !strchr(*other, '.'))
            return is_folder(path);
    return false;
}

rn_status refuse_special_file(const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0 || S_ISREG(status.st_mode))
        return RN_OK;
    return S_ISDIR(status.st_mode) && access(path, R_OK) != 0
               ? fail_errno("list", path)
               : fail("%s: not a regular file", path);
}
