#include "format/window.h"

#include <errno.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "format/advice.h"

enum {
    CAPACITY_FIRST = 4 << 10,
    READ_MIN = 1 << 10,
    READ_MAX = 128 << 10, /* stays in the processor's cache from the read to the scan */
    CONTROL_Z_MAX = 512,  /* CP/M and DOS programs pad a file's last block with Ctrl-Z */
};

static int resize(struct text_window *window, size_t capacity)
{
    char *storage = memory_resize(window->storage, capacity + TEXT_WINDOW_PADDING);

    if (!storage)
        return ENOMEM;
    window->storage = storage;
    window->capacity = capacity;
    return 0;
}

int text_window_init(struct text_window *window, struct byte_input input,
                     enum compression_set compressions, const char *encoding)
{
    const struct peekable_input *source = &window->decoder.source;

    *window = (struct text_window){.is_binary = !encoding};

    int error = decompressor_init(&window->decompressor, input, compressions);
    if (!error)
        error =
            decoder_init(&window->decoder, decompressor_output(&window->decompressor), encoding);
    if (!error && (encoding || compressions != COMPRESSIONS_NONE))
        error = advice_check_start((struct slice){source->start, source->start_size});
    return error ? error : resize(window, CAPACITY_FIRST);
}

void text_window_release(struct text_window *window)
{
    decoder_release(&window->decoder);
    decompressor_release(&window->decompressor);
    memory_free(window->storage);
    window->storage = NULL;
}

/* Leaves a quarter of the storage free after moving text, so that total copying stays linear. */
static int make_room(struct text_window *window)
{
    if (window->capacity - window->filled >= READ_MIN)
        return 0;

    size_t spent = (size_t)(window->keep - window->base);
    memmove(window->storage, window->storage + spent, window->filled - spent);
    window->base += spent;
    window->size -= spent;
    window->filled -= spent;

    if (window->capacity < READ_MAX)
        return resize(window, window->capacity * 2);
    if (window->filled > window->capacity / 4 * 3)
        return resize(window, window->capacity + window->capacity / 2);
    return 0;
}

static int read_more(struct text_window *window, size_t *got)
{
    int error = make_room(window);

    if (error)
        return error;

    size_t room = window->capacity - window->filled;
    error = decoder_read(&window->decoder, window->storage + window->filled,
                         room < READ_MAX ? room : READ_MAX, got);
    if (error)
        return error;
    window->filled += *got;
    memset(window->storage + window->filled, 0, TEXT_WINDOW_PADDING);
    return 0;
}

static int refuse_byte(const struct text_window *window, char byte)
{
    char sample[512];
    const size_t from = window->size - min(window->size, sizeof sample / 4);
    const size_t size = min(window->filled - from, sizeof sample);

    for (size_t i = 0; i < size; i++)
        sample[i] = (char)(from + i < window->size && window->storage[from + i] == TEXT_NUL
                               ? '\0'
                               : window->storage[from + i]);
    return error_set(EBADMSG, "byte 0x%02X is not valid UTF-8; %s", (unsigned char)byte,
                     advice_for_bytes((struct slice){sample, size}));
}

/* Returns how much of the unchecked tail is text, having replaced the NULs in that. */
static size_t check_tail(struct text_window *window)
{
    char *tail = window->storage + window->size;
    const size_t size = window->filled - window->size;
    size_t good = utf8_prefix((struct slice){tail, size});

    while (good < size && tail[good] == '\0') {
        window->has_nuls = true;
        for (; good < size && tail[good] == '\0'; good++)
            tail[good] = TEXT_NUL;
        good += utf8_prefix((struct slice){tail + good, size - good});
    }
    return good;
}

static int check_nuls(struct text_window *window, size_t size_before)
{
    const struct peekable_input *source = &window->decoder.source;
    const char *wide = advice_wide_encoding((struct slice){source->start, source->start_size});

    if (wide && !slice_starts_with(slice_of(window->decoder.encoding), "UTF-")) {
        window->size = size_before; /* the fault's line is counted up to there */
        return error_set(EBADMSG,
                         "the file has a NUL byte, which text does not; it seems to be %s without "
                         "a BOM, so set encoding = '%s'",
                         wide, wide);
    }
    if (window->ended && window->ends_with_nul)
        return error_set(EBADMSG, "the file ends with " TEXT_DROPPED_UPLOAD);
    return 0;
}

/* How many of the text's last bytes may turn out to be the Ctrl-Z that ends the file. */
static size_t count_control_z(struct slice text)
{
    size_t count = 0;

    while (count < text.size && count < CONTROL_Z_MAX &&
           text.data[text.size - 1 - count] == CONTROL_Z)
        count++;
    return count;
}

static int extend_text(struct text_window *window)
{
    while (!window->ended) {
        size_t got;
        int error = read_more(window, &got);

        if (error)
            return error;

        const struct slice good = {window->storage + window->size, check_tail(window)};
        const size_t doubtful = window->filled - window->size - good.size;
        const size_t added = good.size - count_control_z(good);

        window->size += added;
        if (added) {
            window->ends_with_nul = good.data[added - 1] == TEXT_NUL;
            return 0;
        }
        if (doubtful >= UTF8_CHARACTER_MAX || (doubtful && got == 0))
            return refuse_byte(window, good.data[good.size]);
        window->ended = got == 0;
    }
    return 0;
}

int text_window_extend(struct text_window *window)
{
    size_t got;

    if (!window->is_binary) {
        const size_t size_before = window->size;
        int error = extend_text(window);

        return error || !window->has_nuls ? error : check_nuls(window, size_before);
    }

    int error = read_more(window, &got);
    window->size = window->filled;
    window->ended = !error && got == 0;
    return error;
}

int text_window_reach(struct text_window *window, uint64_t offset)
{
    int error = 0;

    while (!error && window->base + window->size < offset) {
        window->keep = window->base + window->size;
        error = window->ended ? error_set(EBADMSG, "it ends before its data starts")
                              : text_window_extend(window);
    }
    return error;
}

/* Whether the input starts as ASCII. In UTF-16 or UTF-32 its separators would have zero bytes. */
static bool is_narrow_text(const struct peekable_input *source, char delimiter)
{
    bool has_separator = false;

    for (size_t i = 0; i < source->start_size; i++) {
        unsigned char byte = (unsigned char)source->start[i];

        if (byte == 0 || byte >= 0x80)
            return false;
        has_separator |= byte == (unsigned char)delimiter || byte == '\n';
    }
    return has_separator;
}

static bool is_wide_encoding(const char *encoding)
{
    return slice_starts_with(slice_of(encoding), "UTF-16") ||
           slice_starts_with(slice_of(encoding), "UTF-32");
}

/* A change of encoding or compression in the middle would leave a file that nothing can read. */
int text_window_check_continues(const struct text_window *window, const struct dialect *file)
{
    if (window->decompressor.compression != file->compression &&
        window->decompressor.source.start_size)
        return error_set(EBADMSG, "the added bytes are not compressed as the file is; "
                                  "deliver them as a file of their own");
    if (!window->is_binary && strcmp(window->decoder.encoding, file->encoding) != 0)
        return error_set(EBADMSG, "the added bytes start with the BOM of another encoding than "
                                  "the file's; deliver them as a file of their own");
    if (is_wide_encoding(file->encoding) &&
        is_narrow_text(&window->decoder.source, file->delimiter))
        return error_set(EBADMSG,
                         "the added bytes are ASCII, but the file is in %s; "
                         "deliver them as a file of their own",
                         file->encoding);
    return 0;
}

int text_window_refuse_size(const struct text_window *window, struct slice text, uint64_t line)
{
    if (text.size && text.data[text.size - 1] == (window->is_binary ? '\0' : TEXT_NUL))
        return error_at_line(line, "the file has over 16 MiB of " TEXT_DROPPED_UPLOAD);
    return error_at_line(line, "the record is over the limit of 16 MiB; "
                               "check that the file has line ends, and its encoding");
}

int text_window_fill(struct text_window *window, uint64_t offset, struct slice text)
{
    if (text.size > window->capacity && resize(window, text.size))
        return ENOMEM;
    memset(mempcpy(window->storage, text.data, text.size), 0, TEXT_WINDOW_PADDING);
    window->base = window->keep = offset;
    window->size = window->filled = text.size;
    window->ended = true;
    return 0;
}

bool text_window_input_failed(const struct text_window *window)
{
    return window->decompressor.source.failed;
}

void text_add_showing_nuls(struct buffer *out, struct slice text)
{
    while (text_has_nul(text)) {
        buffer_add_slice(out, slice_take_item(&text, TEXT_NUL));
        buffer_add_string(out, "\\x00");
    }
    buffer_add_slice(out, text);
}
