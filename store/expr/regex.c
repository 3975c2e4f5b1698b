/*
 * PCRE2's match limit starts again at each place in the text, and does not count a scan over a run
 * of characters. That bounds the cost of a short text well enough. For a long one, a second copy
 * of the pattern calls back at each step, and the distance that the match moves is counted.
 */
#include "expr/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/error.h"
#include "base/memory.h"

enum {
    SHORT_SIZE = 256,
    MATCH_LIMIT = 100000,
    LONG_STEPS = MATCH_LIMIT * SHORT_SIZE,
    LONG_STEPS_FOR_A_BYTE = 16,
    HEAP_KIBIBYTES = 8 << 10,
    GROUPS = 10, /* that a replacement can name */
};

struct regex {
    pcre2_code *codes[2]; /* for short text, and for long */
    pcre2_match_context *context;
    pcre2_match_data *match;
    struct buffer replaced;

    size_t steps_left;
    size_t position;
};

static int count_steps(pcre2_callout_block *step, void *context)
{
    struct regex *regex = context;
    const size_t cost = 1 + max(step->current_position, regex->position) -
                        min(step->current_position, regex->position);

    regex->position = step->current_position;
    regex->steps_left -= min(cost, regex->steps_left);
    return regex->steps_left ? 0 : PCRE2_ERROR_MATCHLIMIT;
}

static int compile(pcre2_code **code, const char *pattern, uint32_t options)
{
    unsigned char message[128];
    PCRE2_SIZE offset;
    int fault;

    /* As in PostgreSQL, a line end is a character like any other. */
    options |=
        PCRE2_UTF | PCRE2_UCP | PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_BACKSLASH_C;
    *code =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, options, &fault, &offset, NULL);
    if (*code)
        return 0;
    pcre2_get_error_message(fault, message, sizeof message);
    return fault == PCRE2_ERROR_HEAP_FAILED
               ? error_plain(ENOMEM)
               : error_set(EBADMSG, "%s, at its byte %zu", message, offset);
}

int regex_new(struct regex **regex, const char *pattern, unsigned flags)
{
    const uint32_t options = flags & REGEX_ANY_CASE ? PCRE2_CASELESS : 0;
    struct regex *made = *regex = memory_zeroed(1, sizeof *made);

    if (!made)
        return ENOMEM;

    int error = compile(&made->codes[0], pattern, options);
    if (!error)
        error = compile(&made->codes[1], pattern, options | PCRE2_AUTO_CALLOUT);
    made->context = pcre2_match_context_create(NULL);
    made->match = pcre2_match_data_create(GROUPS, NULL);
    if (!error && (!made->context || !made->match))
        return error_plain(ENOMEM);
    if (!error) {
        pcre2_set_heap_limit(made->context, HEAP_KIBIBYTES);
        pcre2_set_callout(made->context, count_steps, made);
    }
    return error;
}

void regex_destroy(struct regex *regex)
{
    if (!regex)
        return;
    pcre2_code_free(regex->codes[0]);
    pcre2_code_free(regex->codes[1]);
    pcre2_match_context_free(regex->context);
    pcre2_match_data_free(regex->match);
    buffer_release(&regex->replaced);
    memory_free(regex);
}

static void start_row(struct regex *regex, struct slice text)
{
    regex->steps_left = LONG_STEPS + LONG_STEPS_FOR_A_BYTE * text.size;
    regex->position = 0;
    pcre2_set_match_limit(regex->context, text.size > SHORT_SIZE ? UINT32_MAX : MATCH_LIMIT);
}

/* Sets `*groups` to how many of them the match has set; 0 if there is no match. */
static const char *find(struct call *call, struct slice text, size_t start, size_t *groups)
{
    struct regex *regex = call->regex;
    const int found =
        pcre2_match(regex->codes[text.size > SHORT_SIZE], (PCRE2_SPTR)(text.size ? text.data : ""),
                    text.size, start, PCRE2_NO_UTF_CHECK, regex->match, regex->context);

    *groups = found < 0 ? 0 : found ? (size_t)found : GROUPS;
    call->arena->failed |= found == PCRE2_ERROR_NOMEMORY;
    return found < 0 && found != PCRE2_ERROR_NOMATCH
               ? "the regular expression takes too many steps; simplify it"
               : NULL;
}

const char *expr_match(struct call *call)
{
    size_t groups;

    start_row(call->regex, call->arguments[0].text);

    const char *cause = find(call, call->arguments[0].text, 0, &groups);
    call->result->truth = groups != 0;
    return cause;
}

/* In the replacement, \1 to \9 are groups, \& is the whole match, and \\ is a backslash. */
static void add_replacement(struct regex *regex, struct slice text, struct slice replacement,
                            size_t groups)
{
    const PCRE2_SIZE *places = pcre2_get_ovector_pointer(regex->match);
    struct buffer *out = &regex->replaced;

    for (size_t i = 0; i < replacement.size && out->size <= EXPR_TEXT_MAX; i++) {
        const char next =
            (char)(replacement.data[i] == '\\' && i + 1 < replacement.size ? replacement.data[i + 1]
                                                                           : 0);
        const size_t group = next == '&' ? 0 : (size_t)(next - '0');

        if (next != '&' && (next < '1' || next > '9')) {
            buffer_add_char(out, replacement.data[i]);
            i += next == '\\';
            continue;
        }
        if (group < groups && places[2 * group] < places[2 * group + 1])
            buffer_add(out, text.data + places[2 * group],
                       places[2 * group + 1] - places[2 * group]);
        i++;
    }
}

const char *expr_regexp_replace(struct call *call)
{
    struct regex *regex = call->regex;
    const PCRE2_SIZE *places = pcre2_get_ovector_pointer(regex->match);
    const struct slice text = call->arguments[0].text;
    const struct slice replacement = call->arguments[1].text;
    struct buffer *out = &regex->replaced;
    size_t copied = 0;
    size_t groups;

    out->size = 0;
    start_row(regex, text);
    for (size_t start = 0; start <= text.size && out->size <= EXPR_TEXT_MAX;) {
        const char *cause = find(call, text, start, &groups);

        if (cause)
            return cause;
        if (!groups)
            break;
        buffer_add_slice(out,
                         slice_after((struct slice){text.data, max(places[0], copied)}, copied));
        add_replacement(regex, text, replacement, groups);
        regex->steps_left -= min(replacement.size, regex->steps_left);
        start = copied = max(places[1], copied);
        if (places[0] >= places[1])
            start += max(slice_character_size(slice_after(text, start)), 1);
        if (!(call->node->index & REGEX_GLOBAL))
            break;
    }
    buffer_add_slice(out, slice_after(text, copied));
    call->arena->failed |= out->failed;

    char *result = call_make_text(call, out->size);
    if (result)
        slice_put(result, buffer_slice(out));
    return result ? NULL : EXPR_TOO_MUCH;
}
