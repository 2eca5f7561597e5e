/* Microscopes store each channel as a page. The first page's description says so, in the words of
 * ImageJ, of tifffile or of OME. */
#include "tiff.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PAGES = 1 << 20 };

/* The pages are an array, of which one axis is the channels. */
typedef struct axes {
    int64_t channels;
    int64_t stride; /* the pages from one channel to the next */
    int64_t pages;
} axes;

static int64_t within_reason(int64_t count)
{
    return count < 0 ? 0 : count > MOST_PAGES ? MOST_PAGES : count;
}

/* Start with the axis that changes from each page to the next. */
static void add_axis(axes *self, char name, int64_t length)
{
    if (name == 'C') {
        self->channels = within_reason(length);
        self->stride = self->pages;
    }
    self->pages = within_reason(self->pages * within_reason(length));
}

static int64_t imagej_length(const char *description, const char *key)
{
    const char *found = strstr(description, key);

    return found ? strtoll(found + strlen(key), NULL, 10) : 1;
}

static void read_imagej(const char *description, axes *axes)
{
    add_axis(axes, 'C', imagej_length(description, "\nchannels="));
    add_axis(axes, 'Z', imagej_length(description, "\nslices="));
    add_axis(axes, 'T', imagej_length(description, "\nframes="));
}

/* As in {"shape": [3, 64, 64], "axes": "CYX"}. */
static void read_tifffile(const char *description, axes *axes)
{
    json_t *all = json_loads(description, 0, NULL), *shape;
    const char *names;

    if (json_unpack(all, "{so ss}", "shape", &shape, "axes", &names) == 0)
        for (size_t i = strcspn(names, "Y"); i-- > 0;)
            add_axis(axes, names[i], json_integer_value(json_array_get(shape, i)));
    json_decref(all);
}

/* The value of an attribute of the XML element that starts here, or NULL. */
static const char *attribute(const char *element, const char *name)
{
    const char *found = memmem(element, strcspn(element, ">"), name, strlen(name));

    return found && found[strlen(name)] == '=' && found[strlen(name) + 1] ? found + strlen(name) + 2
                                                                          : NULL;
}

static int64_t number_in(const char *element, const char *name)
{
    const char *value = attribute(element, name);

    return value ? within_reason(strtoll(value, NULL, 10)) : 0;
}

static void read_ome(const char *pixels, axes *axes)
{
    const char *order = attribute(pixels, "DimensionOrder");

    for (size_t i = strlen("XY"); order && i < strspn(order, "XYCZT") && i < strlen("XYCZT"); i++)
        add_axis(axes, order[i], number_in(pixels, (char[]){'S', 'i', 'z', 'e', order[i], 0}));
}

/* OME may also list the page of each plane. If two are the same, they are in different files. */
static void follow_ome_list(const char *pixels, stack *stack)
{
    static const char name[] = "TiffData ";
    const char *end = strstr(pixels, "Pixels>");

    for (const char *at = pixels; end && (at = strstr(at + 1, name)) && at < end;
         at += strcspn(at, ">") - 1) {
        const int64_t channel = number_in(at, "FirstC");

        if (channel < stack->bands && !number_in(at, "FirstZ") && !number_in(at, "FirstT"))
            stack->pages[channel] = (tdir_t)number_in(at, "IFD");
    }
    if (stack->pages[0] == stack->pages[1])
        stack->bands = 0;
}

rn_status find_stack(page *self)
{
    const char *description;
    axes axes = {.pages = 1};

    if (self->samples != 1 || !TIFFGetField(self->tiff, TIFFTAG_IMAGEDESCRIPTION, &description))
        return RN_OK;
    const char *ome = strstr(description, "<OME"), *pixels = ome ? strstr(ome, "<Pixels ") : NULL;

    if (pixels)
        read_ome(pixels, &axes);
    else if (strncmp(description, "ImageJ=", strlen("ImageJ=")) == 0)
        read_imagej(description, &axes);
    else
        read_tifffile(description, &axes);
    if (axes.channels < 2)
        return RN_OK;
    if (axes.channels > MAX_BANDS)
        return rn_fail(self->picture->reader, "%d channels is past the limit of %d",
                       (int)axes.channels, MAX_BANDS);
    self->stack = (stack){.bands = (uint16_t)axes.channels, .has_more = axes.pages > axes.channels};
    for (int band = 0; band < self->stack.bands; band++)
        self->stack.pages[band] = (tdir_t)(band * axes.stride);
    if (pixels)
        follow_ome_list(pixels, &self->stack);
    return RN_OK;
}
