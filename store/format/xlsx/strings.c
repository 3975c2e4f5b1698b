#include "format/xlsx/strings.h"

#include <stdlib.h>

#include "base/memory.h"
#include "format/options.h"

enum {
    PAGE_SIZE = 1 << 10,
    PAGE_COUNT = 2048,
    ESCAPE_SIZE = sizeof "_x000D_" - 1,
};

struct cache_page {
    uint64_t end; /* the offset just after it; 0 if it is empty */
    char bytes[PAGE_SIZE];
};

void rich_text_note_element(struct rich_text *rich, const char *name, bool starts)
{
    if (strcmp(name, "t") == 0)
        rich->in_text = starts;
    else if (strcmp(name, "rPh") == 0)
        rich->in_guide = starts;
}

int rich_text_add(struct rich_text *rich, struct slice text)
{
    if (!rich->in_text || rich->in_guide)
        return 0;
    if (rich->text.size + text.size > RECORD_SIZE_MAX)
        return error_set(EBADMSG, "a cell is over the limit of 16 MiB; shorten it");
    buffer_add_slice(&rich->text, text);
    return buffer_status(&rich->text);
}

/* The UTF-16 unit of the escape that the text starts with, or -1. */
static long read_escape(struct slice text)
{
    char digits[5] = "";

    if (text.size < ESCAPE_SIZE || !slice_starts_with(text, "_x") ||
        text.data[ESCAPE_SIZE - 1] != '_')
        return -1;
    memcpy(digits, text.data + 2, 4);
    return strspn(digits, "0123456789ABCDEFabcdef") == 4 ? strtol(digits, NULL, 16) : -1;
}

static char *put_character(char *to, long code)
{
    static const unsigned char leads[] = {0, 0xC0, 0xE0, 0xF0};
    unsigned more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

    *to++ = (char)(leads[more] | code >> 6 * more);
    while (more--)
        *to++ = (char)(0x80 | (code >> 6 * more & 0x3F));
    return to;
}

void rich_text_unescape(struct buffer *text)
{
    struct slice rest = buffer_slice(text);
    char *to = text->data;

    if (!rest.size || !memchr(rest.data, '_', rest.size))
        return;
    while (rest.size) {
        long code = read_escape(rest);
        size_t size = ESCAPE_SIZE;

        if (code >> 10 == 0xD800 >> 10 &&
            read_escape(slice_after(rest, size)) >> 10 == 0xDC00 >> 10) {
            code =
                0x10000 + ((code & 0x3FF) << 10 | (read_escape(slice_after(rest, size)) & 0x3FF));
            size *= 2;
        }
        if (code < 0 || code >> 11 == 0xD800 >> 11) {
            *to++ = rest.data[0];
            size = 1;
        } else {
            to = put_character(to, code);
        }
        rest = slice_after(rest, size);
    }
    text->size = (size_t)(to - text->data);
}

void shared_strings_init(struct shared_strings *strings, int scratch_directory)
{
    *strings = (struct shared_strings){0};
    scratch_init(&strings->texts.bytes, scratch_directory);
    scratch_init(&strings->ends.bytes, scratch_directory);
}

void shared_strings_release(struct shared_strings *strings)
{
    scratch_release(&strings->texts.bytes);
    scratch_release(&strings->ends.bytes);
    memory_free(strings->texts.pages);
    memory_free(strings->ends.pages);
    buffer_release(&strings->rich.text);
}

static int on_start(void *context, const char *name, const char **attributes)
{
    (void)attributes;
    rich_text_note_element(&((struct shared_strings *)context)->rich, name, true);
    return 0;
}

static int on_text(void *context, struct slice text)
{
    return rich_text_add(&((struct shared_strings *)context)->rich, text);
}

static int on_end(void *context, const char *name)
{
    struct shared_strings *strings = context;
    struct buffer *text = &strings->rich.text;

    rich_text_note_element(&strings->rich, name, false);
    if (strcmp(name, "si") != 0)
        return 0;
    rich_text_unescape(text);

    int error = scratch_add(&strings->texts.bytes, buffer_slice(text));
    const uint64_t end = scratch_size(&strings->texts.bytes);
    text->size = 0;
    strings->count++;
    return error
               ? error
               : scratch_add(&strings->ends.bytes, (struct slice){(const char *)&end, sizeof end});
}

int shared_strings_read(struct shared_strings *strings, const struct package *package,
                        const char *name)
{
    static const struct part_handlers handlers = {on_start, on_end, on_text};

    return part_parse(package, name, &handlers, strings);
}

static int read_cached(struct cached_file *file, char *into, size_t size, uint64_t offset)
{
    if (!size || offset >= file->bytes.written || size > PAGE_SIZE)
        return size ? scratch_read(&file->bytes, into, size, offset) : 0;
    if (!file->pages)
        file->pages = memory_zeroed(PAGE_COUNT, sizeof *file->pages);
    if (!file->pages)
        return ENOMEM;
    for (size_t part; size; size -= part, offset += part, into += part) {
        struct cache_page *page = &file->pages[offset / PAGE_SIZE % PAGE_COUNT];
        const uint64_t start = offset - offset % PAGE_SIZE;

        if (page->end != start + PAGE_SIZE) {
            int error = scratch_read(&file->bytes, page->bytes,
                                     min(PAGE_SIZE, scratch_size(&file->bytes) - start), start);

            if (error)
                return error;
            page->end = start + PAGE_SIZE;
        }
        part = min(size, page->end - offset);
        memcpy(into, page->bytes + (offset - start), part);
    }
    return 0;
}

int shared_strings_get(struct shared_strings *strings, uint64_t index, struct buffer *out)
{
    uint64_t bounds[2] = {0};
    const size_t is_first = index == 0;

    if (index >= strings->count)
        return part_refuse("a cell refers to a string that it lacks");

    int error =
        read_cached(&strings->ends, (char *)&bounds[is_first], (2 - is_first) * sizeof *bounds,
                    (index + is_first - 1) * sizeof *bounds);
    out->size = 0;
    if (!error && !buffer_reserve(out, bounds[1] - bounds[0]))
        error = ENOMEM;
    if (!error)
        error = read_cached(&strings->texts, out->data, bounds[1] - bounds[0], bounds[0]);
    if (!error)
        out->size = bounds[1] - bounds[0];
    return error;
}
