#include "safetensors.h"

#include "core/base/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

/* The checksum is XXH3-64 of the whole file with zeros in place of its own digits. */
#define CHECKSUM_KEY "runner.checksum"
#define CHECKSUM_LEAD "\"" CHECKSUM_KEY "\":\""
#define CHECKSUM_BLANK "0000000000000000"

enum { DIGITS = sizeof CHECKSUM_BLANK - 1, PREFIX = sizeof(uint64_t), MAX_HEADER = 100000000 };
enum { HASHED_AT_ONCE = 8 << 20 };

#define PAST_MAX_HEADER "a header past the limit of 100 MB"

int64_t rows_in_strip(const rn_tensor *tensor)
{
    const int64_t row_bytes = (int64_t)tensor_bytes(tensor) / MAX(1, row_count(tensor));

    return MAX(1, (1 << 20) / MAX(1, row_bytes));
}

rn_tensor columns_of(const rn_tensor *matrix, int64_t first, int64_t count)
{
    rn_tensor part = *matrix;

    part.data = (char *)part.data + first * part.strides[1] * rn_dtype_size(part.dtype);
    part.shape[1] = count;
    return part;
}

typedef struct contents {
    rn_backend *backend;
    named_views tensors;
    const char *header;
} contents;

static rn_status fetch_strip(rn_backend *backend, pool *scratch, const named_view *tensor,
                             int64_t first, rn_tensor *copy)
{
    const rn_tensor *view = &tensor->view;
    const int64_t count = MIN(rows_in_strip(view), row_count(view) - first);

    *copy = rn_array(NULL, view->dtype, view->rank, view->shape);
    copy->shape[0] = count;
    NEED(copy->data = NEW(scratch, tensor_bytes(copy), char));
    if (tensor->fetch)
        return tensor->fetch(tensor->context, scratch, first, copy);
    const rn_tensor rows = rn_slice(view, first, count);

    return copy_tensor(backend, copy, &rows);
}

static rn_status write_strip(FILE *file, XXH3_state_t *hash, rn_backend *backend, pool *scratch,
                             const named_view *tensor, int64_t first)
{
    rn_tensor copy;

    TRY(fetch_strip(backend, scratch, tensor, first, &copy));
    for (int64_t i = copy.dtype == RN_F32 && !tensor->any_value ? rn_elements(&copy) : 0; i-- > 0;)
        if (!isfinite(((const float *)copy.data)[i]))
            return fail("%s is not finite; the earlier checkpoints are intact", tensor->name);
    XXH3_64bits_update(hash, copy.data, tensor_bytes(&copy));
    fwrite(copy.data, 1, tensor_bytes(&copy), file);
    return ferror(file) ? fail("%s", strerror(errno)) : RN_OK;
}

static rn_status write_contents(FILE *file, const void *context)
{
    const contents *self = context;
    const size_t length = strlen(self->header), padding = -length % PREFIX;
    const uint64_t header_size = length + padding;
    const void *const parts[] = {&header_size, self->header, "        "};
    const size_t sizes[] = {PREFIX, length, padding};
    XXH3_state_t hash = {0};

    XXH3_64bits_reset(&hash);
    for (size_t i = 0; i < COUNT(parts); i++) {
        XXH3_64bits_update(&hash, parts[i], sizes[i]);
        fwrite(parts[i], 1, sizes[i], file);
    }
    EACH(tensor, self->tensors) {
        const int64_t rows = tensor_bytes(&tensor->view) ? row_count(&tensor->view) : 0;

        for (int64_t row = 0; row < rows; row += rows_in_strip(&tensor->view)) {
            pool scratch = {0};
            const rn_status status = write_strip(file, &hash, self->backend, &scratch, tensor, row);

            pool_free(&scratch);
            if (tensor->let_go)
                tensor->let_go(tensor->owner);
            TRY(status);
        }
    }
    const char *digits = strstr(self->header, CHECKSUM_LEAD) + strlen(CHECKSUM_LEAD);

    if (fseek(file, PREFIX + (digits - self->header), SEEK_SET) != 0)
        return fail("%s", strerror(errno));
    fprintf(file, "%016" PRIx64, XXH3_64bits_digest(&hash));
    return RN_OK;
}

/* Wider types go first, so that every tensor is aligned. */
static int by_width(const void *a, const void *b)
{
    const named_view *one = a, *other = b;
    const int64_t narrower = rn_dtype_size(other->view.dtype) - rn_dtype_size(one->view.dtype);

    return narrower ? (int)narrower : strverscmp(one->name, other->name);
}

static json_t *describe(named_views tensors, json_t *metadata)
{
    json_t *header = json_pack("{s{ss}}", "__metadata__", CHECKSUM_KEY, CHECKSUM_BLANK);
    int failed = json_object_update(json_object_get(header, "__metadata__"), metadata);
    json_int_t offset = 0;

    EACH(tensor, tensors) {
        const json_int_t end = offset + (json_int_t)tensor_bytes(&tensor->view);
        json_t *shape = json_array();

        for (int64_t axis = 0; axis < tensor->view.rank; axis++)
            failed |= json_array_append_new(shape, json_integer(tensor->view.shape[axis]));
        failed |=
            json_object_set_new(header, tensor->name,
                                json_pack("{ss so s[II]}", "dtype", dtype_name(tensor->view.dtype),
                                          "shape", shape, "data_offsets", offset, end));
        offset = end;
    }
    if (failed)
        json_decref(header);
    return failed ? NULL : header;
}

rn_status safetensors_write(const char *path, rn_backend *backend, named_views tensors,
                            json_t *metadata)
{
    if (tensors.count)
        qsort(tensors.items, tensors.count, sizeof *tensors.items, by_width);
    json_t *header = describe(tensors, metadata);
    char *text = json_dumps(header, JSON_COMPACT);

    json_decref(header);
    NEED(text);
    const rn_status status =
        strlen(text) > MAX_HEADER
            ? fail("%s would have " PAST_MAX_HEADER, path)
            : write_atomically(path, write_contents, &(contents){backend, tensors, text});

    free(text);
    return status;
}

static rn_status map_file(safetensors *file)
{
    const int descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    void *bytes = MAP_FAILED;

    if ((file->is_unreadable = descriptor < 0))
        return fail_errno("open", file->path);
    const bool has_status = fstat(descriptor, &status) == 0;

    if (has_status && (!S_ISREG(status.st_mode) || status.st_size <= PREFIX))
        explain("%s is not a safetensors file", file->path);
    else if (!has_status || (bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE,
                                          descriptor, 0)) == MAP_FAILED) {
        explain("cannot read %s: %s", file->path, strerror(errno));
        file->is_unreadable = true;
    }
    close(descriptor);
    if (bytes == MAP_FAILED)
        return RN_FAILED;
    file->bytes = bytes;
    file->size = (size_t)status.st_size;
    return RN_OK;
}

static rn_status add_tensor(safetensors *file, const char *name, json_t *description)
{
    const size_t data_start = PREFIX + file->header_size;
    int64_t shape[RN_MAX_RANK];
    json_int_t start, end;
    const char *type;
    json_t *axes;
    int32_t dtype = RN_BF16;

    if (json_unpack(description, "{ss so s[II]}", "dtype", &type, "shape", &axes, "data_offsets",
                    &start, &end) != 0 ||
        !json_is_array(axes) || json_array_size(axes) > RN_MAX_RANK || start < 0 || end < start)
        return fail("its description is damaged");
    while (dtype && !same(dtype_name(dtype), type))
        dtype--;
    if (!dtype)
        return fail("the type %s is not supported", type);
    double bytes = (double)rn_dtype_size(dtype), bound = 1;

    for (size_t axis = 0; axis < json_array_size(axes); axis++) {
        const json_t *length = json_array_get(axes, axis);

        shape[axis] = json_is_integer(length) ? json_integer_value(length) : -1;
        bytes *= (double)shape[axis];
        bound *= shape[axis] < 0 ? INFINITY : fmax(1, (double)shape[axis]);
    }
    if (bytes != (double)(end - start) || bound > 0x1p50)
        return fail("its shape does not match its size");
    if ((uint64_t)end > file->size - data_start)
        return fail("the file is truncated");
    APPEND(&file->memory, file->tensors,
           (named_view){.name = name,
                        .view = rn_array(file->bytes + data_start + start, dtype,
                                         (int64_t)json_array_size(axes), shape)});
    return RN_OK;
}

static int by_name(const void *a, const void *b)
{
    return strverscmp(((const named_view *)a)->name, ((const named_view *)b)->name);
}

/* PyTorch saves a zip archive, and once saved a bare pickle. */
static rn_status fail_other_format(const safetensors *file)
{
    explain("%s is not a safetensors file", file->path);
    if (memcmp(file->bytes, "PK\3\4", 4) == 0 || memcmp(file->bytes, "\x80\2\x8a", 3) == 0)
        explain_further(". If it is PyTorch's, convert it with: python -c \"import sys, torch, "
                        "safetensors.torch as s; d = torch.load(sys.argv[1], 'cpu', "
                        "weights_only=True); d = d.get('state_dict', d.get('model', d)); "
                        "s.save_file({k: v.contiguous().clone() for k, v in d.items()}, "
                        "sys.argv[2])\" IN.pth OUT.safetensors");
    else if (has_suffix(file->path, ".onnx"))
        explain_further("; ONNX is for other programs, so give runner the model that it came from");
    return RN_FAILED;
}

static rn_status read_header(safetensors *file)
{
    const char *text = file->bytes + PREFIX;
    json_error_t error;

    memcpy(&file->header_size, file->bytes, PREFIX);
    if (*text != '{')
        return fail_other_format(file);
    if (file->header_size > MAX_HEADER)
        return fail("%s has " PAST_MAX_HEADER, file->path);
    if (file->header_size > file->size - PREFIX)
        return fail("%s is truncated", file->path);
    errno = 0;
    if ((file->header = json_loadb(text, file->header_size, JSON_REJECT_DUPLICATES, &error)))
        return RN_OK;
    return errno == ENOMEM ? fail_errno("read", file->path)
                           : fail("%s has a damaged header: %s", file->path, error.text);
}

/* Tensors that shared their bytes could make a small file stand for any amount of data. */
static rn_status check_total_size(const safetensors *file)
{
    size_t total = PREFIX + file->header_size;

    EACH(tensor, file->tensors)
        if ((total += tensor_bytes(&tensor->view)) > file->size)
            return fail("%s is damaged: its tensors overlap", file->path);
    return RN_OK;
}

rn_status safetensors_open(safetensors *file, const char *path)
{
    const char *name;
    json_t *description;

    *file = (safetensors){0};
    NEED(file->path = pool_format(&file->memory, "%s", path));
    TRY(map_file(file));
    TRY(read_header(file));
    json_object_foreach(file->header, name, description)
        if (!same(name, "__metadata__"))
            TRY_IN(add_tensor(file, name, description), "%s: tensor %s", path, name);
    if (file->tensors.count)
        qsort(file->tensors.items, file->tensors.count, sizeof(named_view), by_name);
    return check_total_size(file);
}

void safetensors_close(safetensors *file)
{
    if (file->bytes)
        munmap(file->bytes, file->size);
    json_decref(file->header);
    pool_free(&file->memory);
    *file = (safetensors){0};
}

void safetensors_let_go(const safetensors *file)
{
    madvise(file->bytes, file->size, MADV_DONTNEED);
}

rn_status safetensors_verify(const safetensors *file)
{
    const char *expected = safetensors_metadata(file, CHECKSUM_KEY);
    const char *header = file->bytes + PREFIX;
    const char *lead = memmem(header, file->header_size, CHECKSUM_LEAD, strlen(CHECKSUM_LEAD));
    XXH3_state_t hash = {0};
    char found[DIGITS + 1];

    if (!expected && !safetensors_metadata(file, "runner.version"))
        return RN_OK;
    const size_t before = lead ? (size_t)(lead - file->bytes) + strlen(CHECKSUM_LEAD) : file->size;

    if (expected && before + DIGITS <= file->size) {
        XXH3_64bits_reset(&hash);
        XXH3_64bits_update(&hash, file->bytes, before);
        XXH3_64bits_update(&hash, CHECKSUM_BLANK, DIGITS);
        for (size_t done = before + DIGITS; done < file->size; done += HASHED_AT_ONCE) {
            XXH3_64bits_update(&hash, file->bytes + done, MIN(HASHED_AT_ONCE, file->size - done));
            safetensors_let_go(file);
        }
        snprintf(found, sizeof found, "%016" PRIx64, XXH3_64bits_digest(&hash));
        if (same(found, expected))
            return RN_OK;
    }
    return fail("%s is damaged: its checksum does not match", file->path);
}

const char *safetensors_metadata(const safetensors *file, const char *key)
{
    return json_string_value(json_object_get(json_object_get(file->header, "__metadata__"), key));
}

const rn_tensor *safetensors_find(const safetensors *file, const char *name)
{
    const named_view key = {.name = name};
    const named_view *found =
        file->tensors.count
            ? bsearch(&key, file->tensors.items, file->tensors.count, sizeof key, by_name)
            : NULL;

    return found ? &found->view : NULL;
}
