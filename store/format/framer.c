#include "format/framer.h"

#include "base/bytes16.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/utf8.h"

enum {
    CHUNK_SIZE = 96 << 10,
    LOOKAHEAD_MAX = 2 * RECORD_SIZE_MAX + CHUNK_SIZE,
    FOOTER_RECORDS_MAX = 1 << 20,
};

static ALWAYS_INLINE const char *find_line_end(struct slice text)
{
    size_t at = 0;

    for (; at + 2 * sizeof(bytes16) <= text.size; at += 2 * sizeof(bytes16)) {
        const bytes16 first = bytes16_load(text.data + at);
        const bytes16 second = bytes16_load(text.data + at + sizeof first);
        const unsigned ends = matches16_bits((first == '\n') | (first == '\r')) |
                              matches16_bits((second == '\n') | (second == '\r')) << sizeof first;

        if (ends)
            return text.data + at + __builtin_ctz(ends);
    }
    for (; at < text.size; at++)
        if (text.data[at] == '\n' || text.data[at] == '\r')
            return text.data + at;
    return NULL;
}

int cut_line(void *context, const struct cut_request *request, struct cut *cut)
{
    const struct slice text = request->text;
    const char *end = find_line_end(text);
    const size_t size = end ? (size_t)(end - text.data) : text.size;
    const bool is_return = end && *end == '\r';

    (void)context;
    if (!request->is_last && size + is_return == text.size)
        return 0;
    cut->record = (struct slice){text.data, size};
    cut->size = size + (end != NULL) + (is_return && size + 1 < text.size && end[1] == '\n');
    cut->lacks_line_end = !end;

    /* Joined files have these marks where they meet. */
    while (cut->record.size && cut->record.data[0] == CONTROL_Z)
        cut->record = slice_after(cut->record, 1);
    if (cut->record.size && cut->record.data[0] == UTF8_BOM[0] &&
        slice_starts_with(cut->record, UTF8_BOM))
        cut->record = slice_after(cut->record, strlen(UTF8_BOM));
    cut->is_blank = slice_trim(cut->record).size == 0;
    return 0;
}

static struct slice uncut_text(const struct framer *framer)
{
    return text_window_text(&framer->window, framer->offset);
}

int framer_peek(struct framer *framer, size_t size, struct slice *text)
{
    int error = 0;

    while (!error && !framer->window.ended && uncut_text(framer).size < size)
        error = text_window_extend(&framer->window);
    *text = uncut_text(framer);
    return error;
}

int framer_init(struct framer *framer, const struct read_request *request, const char *encoding)
{
    *framer = (struct framer){request, .lines = request->lines_before};

    int error = text_window_init(&framer->window, request->input, request->compressions, encoding);
    if (!error && request->continues && !request->known)
        error = text_window_check_continues(&framer->window, request->continues);
    return error;
}

void framer_release(struct framer *framer)
{
    text_window_release(&framer->window);
    memory_free(framer->frames);
}

static int cut_next(struct framer *framer, bool is_skipped, struct cut *cut)
{
    struct cut_request request = {uncut_text(framer), framer->window.ended, is_skipped,
                                  framer->lines + 1};
    int fault = 0; /* which the window has found just after its text */

    for (;;) {
        *cut = (struct cut){0};

        int error =
            request.text.size || request.is_last ? framer->cut(framer->context, &request, cut) : 0;
        if (error)
            return error;
        if ((cut->size ? cut->record.size : request.text.size) > RECORD_SIZE_MAX + !cut->size)
            return text_window_refuse_size(&framer->window, request.text, request.line);
        if (cut->size || request.is_last)
            break;
        if (fault)
            return fault == EBADMSG && !text_window_input_failed(&framer->window)
                       ? error_at_line(request.line, "%s", error_message())
                       : fault;

        /* Doubling the text keeps the cost of cutting a long record again and again linear. */
        fault =
            framer_peek(framer, min(2 * request.text.size + 1, RECORD_SIZE_MAX + 2), &request.text);
        request.is_last = framer->window.ended && !fault;
        if (fault && (fault != EBADMSG || framer->window.ended))
            return fault;
    }
    framer->is_at_end = cut->size == 0;
    framer->offset += cut->size;
    framer->lines += cut->size && cut->record.data;
    if (cut->size && cut->record.data)
        framer->lacks_line_end = cut->lacks_line_end;
    return 0;
}

int framer_find_data(struct framer *framer, struct data_layout *data)
{
    const struct read_request *request = framer->request;
    const uint64_t skipped = request->continues ? 0 : request->options->skip_lines;
    int error = 0;

    if (request->known) {
        framer->offset = request->known->data.offset;
        framer->lines = request->known->data.lines;
        error = text_window_reach(&framer->window, framer->offset);
    }
    while (!error && !request->known && !framer->is_at_end &&
           framer->lines - request->lines_before < skipped) {
        framer->window.keep = framer->offset;
        error = cut_next(framer, true, &(struct cut){0});
    }
    *data = (struct data_layout){.offset = framer->offset, .lines = framer->lines};
    return error;
}

static int add_frame(struct framer *framer, const struct cut *cut)
{
    const struct text_window *window = &framer->window;
    const uint64_t offset = window->base + (uint64_t)(cut->record.data - window->storage);

    if (framer->count == framer->capacity &&
        memory_grow(&framer->frames, &framer->capacity, framer->count + 1, sizeof *framer->frames))
        return ENOMEM;
    framer->frames[framer->count++] =
        (struct frame){offset, framer->lines, (uint32_t)cut->record.size, !cut->lacks_line_end,
                       (uint8_t)min(offset + cut->size - framer->offset, UINT8_MAX)};
    return 0;
}

/* Adds the lines that come next, while they are ordinary and there is room, for about `size` bytes.
 */
static void add_plain_lines(struct framer *framer, size_t size)
{
    const struct slice text = uncut_text(framer);
    const uint64_t offset = framer->offset;
    struct frame *frames = framer->frames;
    size_t count = framer->count;
    uint64_t line = framer->lines;
    size_t at = 0;

    while (at < min(size, text.size) && count < framer->capacity) {
        const char *end =
            find_line_end((struct slice){text.data + at, min(text.size - at - 1, RECORD_SIZE_MAX)});

        /* These may start a blank line, or be a mark where files were joined. */
        if (!end || end == text.data + at || text.data[at] == CONTROL_Z ||
            text.data[at] == UTF8_BOM[0] ||
            ((unsigned char)text.data[at] <= ' ' && (unsigned char)end[-1] <= ' '))
            break;
        frames[count++] =
            (struct frame){offset + at, ++line, (uint32_t)(end - text.data - (ptrdiff_t)at), true};
        at = (size_t)(end - text.data) + 1 + (end[0] == '\r' && end[1] == '\n');
    }
    framer->offset += at;
    framer->count = count;
    framer->lines = line;
}

int framer_next_chunk(struct framer *framer)
{
    const struct read_options *options = framer->request->options;
    const uint64_t held = options->skip_footer + (options->trailer != NULL);
    const size_t wanted = min(CHUNK_SIZE, thresholds.chunk);

    framer->count -= framer->ready;
    if (framer->count)
        memmove(framer->frames, framer->frames + framer->ready,
                framer->count * sizeof *framer->frames);
    framer->ready = 0;
    while (!framer->is_at_end) {
        const uint64_t start = framer->count ? framer->frames[0].offset : framer->offset;
        struct cut cut;

        /* Taking as many records as are held back keeps the cost of moving those linear. */
        if (framer->count > held && framer->offset - start >= wanted &&
            (framer->count >= 2 * held || framer->offset - start > RECORD_SIZE_MAX))
            break;
        if (framer->offset - start > LOOKAHEAD_MAX || framer->count > 2 * FOOTER_RECORDS_MAX)
            return error_at_line(
                framer->frames[0].line,
                "what may be the footer runs on for over 32 MiB or a million records; "
                "lower skip_footer, or remove the blank lines");
        framer->window.keep = start;

        if (framer->cuts_plain_lines && framer->offset - start < wanted)
            add_plain_lines(framer, wanted - (framer->offset - start));

        int error = cut_next(framer, false, &cut);
        if (!error && cut.size && cut.record.data && !cut.is_blank)
            error = add_frame(framer, &cut);
        if (error)
            return error;
        /* Find the end with the last record, so that a fork never gets that. */
        framer->is_at_end |= cut.lacks_line_end;
    }
    framer->ready = framer->count - min(framer->count, held);
    return 0;
}

int framer_copy_chunk(struct framer *fork, const struct framer *parent, size_t from)
{
    const struct frame *first = &parent->frames[from];
    const struct frame *last = &parent->frames[parent->ready - 1];
    const size_t count = parent->ready - from;

    if (memory_grow(&fork->frames, &fork->capacity, count, sizeof *first))
        return ENOMEM;
    memcpy(fork->frames, first, count * sizeof *first);
    fork->count = fork->ready = count;
    fork->is_at_end = true;
    fork->window.has_nuls = parent->window.has_nuls;
    return text_window_fill(
        &fork->window, first->offset,
        (struct slice){framer_text(parent, first).data, last->offset + last->size - first->offset});
}
