#include "format/window.h"

#include <errno.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/utf8.h"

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

int text_window_init(struct text_window *window, struct byte_input input, const char *encoding)
{
    *window = (struct text_window){0};

    int error = decompressor_init(&window->decompressor, input);
    if (!error)
        error =
            decoder_init(&window->decoder, decompressor_output(&window->decompressor), encoding);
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

static int refuse_byte(char byte)
{
    if (byte == '\0')
        return error_set(EBADMSG, "the file has a NUL byte, which text does not; "
                                  "if it is UTF-16 without a BOM, set encoding = 'UTF-16'");
    return error_set(EBADMSG,
                     "byte 0x%02X is not valid UTF-8; set encoding to the file's own, "
                     "such as encoding = 'windows-1252'",
                     (unsigned char)byte);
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

int text_window_extend(struct text_window *window)
{
    while (!window->ended) {
        size_t got;
        int error = read_more(window, &got);

        if (error)
            return error;

        struct slice tail = {window->storage + window->size, window->filled - window->size};
        struct slice good = {tail.data, utf8_prefix(tail)};
        size_t added = good.size - count_control_z(good);
        size_t doubtful = tail.size - good.size;

        window->size += added;
        if (added)
            return 0;
        if (doubtful >= UTF8_CHARACTER_MAX || (doubtful && got == 0))
            return refuse_byte(tail.data[good.size]);
        window->ended = got == 0;
    }
    return 0;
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
