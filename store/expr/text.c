#include "expr/text.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "base/hash.h"
#include "base/utf8.h"

#define TOO_SLOW "the match takes too many steps; simplify the pattern"

enum {
    STEPS_MAX = 4 * EXPR_TEXT_MAX, /* of a comparison whose cost is the product of two sizes */
    SHARP_S = 0xDF,
};

/* The size of the character that starts valid UTF-8. */
static size_t character_size(const char *at)
{
    const unsigned char byte = (unsigned char)*at;

    return byte < 0xC0 ? 1 : byte < 0xE0 ? 2 : byte < 0xF0 ? 3 : 4;
}

/* The size of the first `count` characters, or of all. */
static size_t size_of_first(struct slice text, int64_t count)
{
    size_t size = 0;

    for (; count > 0 && size < text.size; count--)
        size += character_size(text.data + size);
    return size;
}

static const char *find(struct slice text, struct slice wanted)
{
    return text.size ? memmem(text.data, text.size, wanted.data, wanted.size) : NULL;
}

const char *expr_concat(struct call *call)
{
    size_t size = 0;

    for (size_t i = 0; i < call->node->argument_count; i++)
        size += call->arguments[i].text.size;

    char *at = call_make_text(call, size);
    for (size_t i = 0; at && i < call->node->argument_count; i++)
        at = slice_put(at, call->arguments[i].text);
    return at ? NULL : EXPR_TOO_MUCH;
}

static NOINLINE const char *change_any_case(struct call *call, struct slice text, bool to_upper)
{
    /* A letter of two bytes may become one of three. */
    char *const start =
        expr_arena_take(call->arena, text.size + text.size / 2 + UTF8_CHARACTER_MAX);
    char *at = start;

    while (start && text.size) {
        utf8proc_int32_t code = 0;
        const size_t size = character_size(text.data);

        utf8proc_iterate((const utf8proc_uint8_t *)text.data, (utf8proc_ssize_t)size, &code);
        /* utf8proc gives it a capital, which Unicode's own mapping does not. */
        if (code != SHARP_S)
            code = to_upper ? utf8proc_toupper(code) : utf8proc_tolower(code);
        at += utf8proc_encode_char(code, (utf8proc_uint8_t *)at);
        text = slice_after(text, size);
    }
    call->result->text = (struct slice){start, (size_t)(at - start)};
    return start ? NULL : EXPR_TOO_MUCH;
}

/* Changes the case of the ASCII letters from `first` on, in a word of any size up to eight bytes.
 */
static ALWAYS_INLINE uint64_t change_word(char *to, const char *from, size_t size, unsigned first)
{
    uint64_t word = 0;

    memcpy(&word, from, size);

    /* Adding carries into a byte's top bit if it is past a bound. */
    const uint64_t letters = (word + EACH_BYTE * (0x80 - first)) &
                             ~(word + EACH_BYTE * (0x80 - first - 26)) & EACH_BYTE * 0x80;
    const uint64_t changed = word ^ letters >> 2;
    memcpy(to, &changed, size);
    return word;
}

const char *expr_change_case(struct call *call)
{
    enum {
        WORD = sizeof(uint64_t)
    };
    const struct slice text = call->arguments[0].text;
    const bool to_upper = call->node->op == OP_UPPER;
    const unsigned first = to_upper ? 'a' : 'A';
    char *changed = call_make_text(call, text.size);
    uint64_t all = 0;

    if (!changed)
        return EXPR_TOO_MUCH;
    for (size_t i = 0; text.size < WORD && i < text.size; i++)
        all |= change_word(changed + i, text.data + i, 1, first);
    for (size_t i = 0; text.size >= WORD && i < text.size; i += WORD) {
        const size_t at = min(i, text.size - WORD);

        all |= change_word(changed + at, text.data + at, WORD, first);
    }
    return all & EACH_BYTE * 0x80 ? change_any_case(call, text, to_upper) : NULL;
}

static bool is_among(struct slice characters, const char *at)
{
    if (characters.size == 1)
        return *at == characters.data[0];
    return find(characters, (struct slice){at, character_size(at)}) != NULL;
}

const char *expr_trim(struct call *call)
{
    const struct slice characters =
        call->node->argument_count > 1 ? call->arguments[1].text : slice_of(" ");
    struct slice text = call->arguments[0].text;

    if (characters.size > UINT8_MAX && characters.size * text.size > STEPS_MAX)
        return "there are too many characters to trim";
    while (call->node->op != OP_RTRIM && text.size && is_among(characters, text.data))
        text = slice_after(text, character_size(text.data));
    while (call->node->op != OP_LTRIM && text.size) {
        const size_t last =
            characters.size == 1 ? text.size - 1 : slice_clip(text, text.size - 1).size;

        if (!is_among(characters, text.data + last))
            break;
        text.size = last;
    }
    call->result->text = text;
    return NULL;
}

const char *expr_length(struct call *call)
{
    call->result->number = decimal_of((int64_t)utf8_count(call->arguments[0].text));
    return NULL;
}

const char *expr_substr(struct call *call)
{
    struct slice text = call->arguments[0].text;
    int64_t count = INT64_MAX / 2;
    int64_t start;

    const char *cause = call_integer(call, 1, &start);
    if (!cause && call->node->argument_count > 2)
        cause = call_integer(call, 2, &count);
    if (cause || count < 0)
        return cause ? cause : "the length for substr is negative";
    text = slice_after(text, size_of_first(text, start - 1));
    text.size = size_of_first(text, start < 1 ? count + start - 1 : count);
    call->result->text = text;
    return NULL;
}

/* A negative count leaves out so many at the other end. */
const char *expr_left_or_right(struct call *call)
{
    const struct slice text = call->arguments[0].text;
    const bool is_left = call->node->op == OP_LEFT;
    int64_t count;

    const char *cause = call_integer(call, 1, &count);
    if (cause)
        return cause;

    const bool counts_from_end = is_left == (count < 0);
    const size_t split = size_of_first(
        text, counts_from_end ? (int64_t)utf8_count(text) - llabs(count) : llabs(count));
    call->result->text = is_left ? (struct slice){text.data, split} : slice_after(text, split);
    return NULL;
}

const char *expr_pad(struct call *call)
{
    const struct slice fill =
        call->node->argument_count > 2 ? call->arguments[2].text : slice_of(" ");
    struct slice text = call->arguments[0].text;
    int64_t count;

    const char *cause = call_integer(call, 1, &count);
    if (cause)
        return cause;
    text.size = size_of_first(text, count);

    const size_t fill_count = utf8_count(fill);
    const size_t lacking = count > 0 ? (size_t)count - utf8_count(text) : 0;
    const size_t size = fill_count ? lacking / fill_count * fill.size +
                                         size_of_first(fill, (int64_t)(lacking % fill_count))
                                   : 0;
    char *at = call_make_text(call, text.size + size);
    if (!at)
        return EXPR_TOO_MUCH;
    slice_put(call->node->op == OP_LPAD ? at + size : at, text);
    at += call->node->op == OP_LPAD ? 0 : text.size;
    for (size_t done = 0; done < size; done += fill.size)
        slice_put(at + done, (struct slice){fill.data, min(fill.size, size - done)});
    return NULL;
}

/* Takes the text up to the next separator, and that, off `*rest`. False if there is no separator.
 */
static bool take_part(struct slice *rest, struct slice separator, struct slice *part)
{
    const char *found = separator.size ? find(*rest, separator) : NULL;

    *part = found ? (struct slice){rest->data, (size_t)(found - rest->data)} : *rest;
    *rest = slice_after(*rest, found ? part->size + separator.size : rest->size);
    return found != NULL;
}

static size_t count_separators(struct slice text, struct slice separator)
{
    struct slice part;
    size_t count = 0;

    while (take_part(&text, separator, &part))
        count++;
    return count;
}

const char *expr_replace(struct call *call)
{
    struct slice text = call->arguments[0].text;
    const struct slice old = call->arguments[1].text;
    const struct slice new = call->arguments[2].text;
    const size_t count = count_separators(text, old);
    char *at = call_make_text(call, text.size - count * old.size + count * new.size);
    struct slice part;

    if (!at)
        return EXPR_TOO_MUCH;
    while (take_part(&text, old, &part))
        at = slice_put(slice_put(at, part), new);
    slice_put(at, part);
    return NULL;
}

const char *expr_split_part(struct call *call)
{
    struct slice text = call->arguments[0].text;
    const struct slice separator = call->arguments[1].text;
    int64_t place;

    const char *cause = call_integer(call, 2, &place);
    if (cause || place == 0)
        return cause ? cause : "the parts of split_part count from 1";
    if (place < 0)
        place += (int64_t)count_separators(text, separator) + 2;

    call->result->text = slice_of("");
    for (bool has_more = true; place > 0 && has_more; place--) {
        struct slice part;

        has_more = take_part(&text, separator, &part);
        if (place == 1)
            call->result->text = part;
    }
    return NULL;
}

/* Compares the next character of each, and passes both. */
static bool take_equal(struct slice *text, struct slice *pattern)
{
    const bool is_any = pattern->data[0] == '_';

    *pattern = slice_after(*pattern, pattern->data[0] == '\\' && pattern->size > 1);

    const size_t size = character_size(text->data);
    const bool is_equal = is_any || (size <= pattern->size &&
                                     slice_compare_bytes(text->data, pattern->data, size) == 0);
    *text = slice_after(*text, size);
    *pattern = slice_after(*pattern, character_size(pattern->data));
    return is_equal;
}

/* Passes the text that a % must take before `pattern`, which follows the %, can match. */
static struct slice skip_to_candidate(struct slice text, struct slice pattern)
{
    if (!text.size || (pattern.size && (pattern.data[0] == '%' || pattern.data[0] == '_' ||
                                        pattern.data[0] == '\\')))
        return text;

    const char *found = pattern.size ? memchr(text.data, pattern.data[0], text.size) : NULL;
    return slice_after(text, found ? (size_t)(found - text.data) : text.size);
}

/* After a mismatch, the last % takes one more character. No earlier one need be tried again. */
const char *expr_like(struct call *call)
{
    struct slice text = call->arguments[0].text;
    struct slice pattern = call->arguments[1].text;
    struct slice retry_text = {0};
    struct slice retry_pattern = {0};

    call->result->truth = false;
    for (size_t steps = 0; text.size || (pattern.size && pattern.data[0] == '%'); steps++) {
        if (steps > STEPS_MAX)
            return TOO_SLOW;
        if (pattern.size && pattern.data[0] == '%') {
            retry_pattern = pattern = slice_after(pattern, 1);
            retry_text = text = skip_to_candidate(text, pattern);
        } else if (!pattern.size || !take_equal(&text, &pattern)) {
            if (!retry_text.size)
                return NULL;
            pattern = retry_pattern;
            text = retry_text = skip_to_candidate(
                slice_after(retry_text, character_size(retry_text.data)), pattern);
        }
    }
    call->result->truth = pattern.size == 0;
    return NULL;
}

/* Spellings that may be one key, as with spaces around it or a uuid in capitals, get one bucket. */
const char *expr_bucket(struct call *call)
{
    const struct slice text = slice_trim(call->arguments[0].text);
    char *folded = expr_arena_take(call->arena, text.size);

    if (!folded)
        return EXPR_TOO_MUCH;
    for (size_t i = 0; i < text.size; i++)
        folded[i] = char_lower(text.data[i]);
    call->result->number =
        decimal_of((int64_t)(hash_slice((struct slice){folded, text.size}, 0) % call->node->index));
    return NULL;
}

size_t text_put_other_case(struct slice text, char other[static 4])
{
    utf8proc_int32_t code = 0;

    utf8proc_iterate((const utf8proc_uint8_t *)text.data, (utf8proc_ssize_t)text.size, &code);
    if (code <= 0)
        return 0;

    const utf8proc_int32_t changed =
        utf8proc_tolower(code) != code ? utf8proc_tolower(code) : utf8proc_toupper(code);
    return changed == code ? 0 : (size_t)utf8proc_encode_char(changed, (utf8proc_uint8_t *)other);
}
