/* As layout.c, for readers. */
#include "packaging/abi/facts.h"

#include <stdint.h>

#pragma GCC diagnostic error "-Wpadded"

#include <runner/reader.h>

SIZE(rn_decoding, 48);
AT(rn_decoding, size, 0);
AT(rn_decoding, tone_map, 8);
AT(rn_decoding, stretch_range, 16);
AT(rn_decoding, least_side, 24);
AT(rn_decoding, refuse_raw, 32);
AT(rn_decoding, page_bands, 40);

SIZE(rn_sample, 72);
AT(rn_sample, size, 0);
AT(rn_sample, pixels, 8);
AT(rn_sample, notice, 48);
AT(rn_sample, decoding, 56);
AT(rn_sample, orientation, 64);

SIZE(rn_raster, 120);
AT(rn_raster, size, 0);
AT(rn_raster, height, 8);
AT(rn_raster, width, 16);
AT(rn_raster, channels, 24);
AT(rn_raster, colours, 32);
AT(rn_raster, alpha, 40);
AT(rn_raster, kind, 44);
AT(rn_raster, value_bytes, 48);
AT(rn_raster, inverted, 52);
AT(rn_raster, least, 56);
AT(rn_raster, greatest, 64);
AT(rn_raster, has_no_data, 72);
AT(rn_raster, no_data, 80);
AT(rn_raster, library_bytes, 88);
AT(rn_raster, scratch_bytes, 96);
AT(rn_raster, data, 104);
AT(rn_raster, scratch, 112);

SIZE(rn_set, 64);
AT(rn_set, size, 0);
AT(rn_set, handle, 8);
AT(rn_set, count, 16);
AT(rn_set, labels, 24);
AT(rn_set, height, 32);
AT(rn_set, width, 40);
AT(rn_set, channels, 48);
AT(rn_set, fingerprint, 56);

SIZE(rn_clip, 32);
AT(rn_clip, size, 0);
AT(rn_clip, handle, 8);
AT(rn_clip, frames, 16);
AT(rn_clip, times, 24);

SIZE(rn_reader_host, 40);
AT(rn_reader_host, size, 0);
AT(rn_reader_host, explain, 8);
AT(rn_reader_host, make_pixels, 16);
AT(rn_reader_host, make_raster, 24);
AT(rn_reader_host, check_size, 32);

SIZE(rn_reader, 16);
AT(rn_reader, host, 0);
AT(rn_reader, state, 8);

SIZE(rn_reader_descriptor, 160);
AT(rn_reader_descriptor, options, 56);
AT(rn_reader_descriptor, extensions, 64);
AT(rn_reader_descriptor, accepts, 72);
AT(rn_reader_descriptor, decode, 80);
AT(rn_reader_descriptor, open_set, 88);
AT(rn_reader_descriptor, read, 96);
AT(rn_reader_descriptor, close_set, 104);
AT(rn_reader_descriptor, open_clip, 112);
AT(rn_reader_descriptor, read_frame, 120);
AT(rn_reader_descriptor, close_clip, 128);
AT(rn_reader_descriptor, open_stream, 136);
AT(rn_reader_descriptor, advance, 144);
AT(rn_reader_descriptor, measure, 152);

IS(RN_UNSIGNED_VALUES == 0 && RN_SIGNED_VALUES == 1 && RN_FLOAT_VALUES == 2);
IS(RN_NO_ALPHA == 0 && RN_STRAIGHT_ALPHA == 1 && RN_PREMULTIPLIED_ALPHA == 2);
