#include "load/read/footer.h"

#include <inttypes.h>

#include "base/memory.h"
#include "format/advice.h"

/* More short rows than this in a row are no footer. */
enum {
    FOOTER_RECORDS_MAX = 32,
    FOOTER_SIZE_MAX = 1 << 20,
};

static bool is_letter(char character)
{
    return char_lower(character) >= 'a' && char_lower(character) <= 'z';
}

static bool starts_with_word(struct slice text, const char *words)
{
    while (text.size && strchr("\"*-=#( ", text.data[0]))
        text = slice_after(text, 1);
    for (struct slice list = slice_of(words); list.size;) {
        const struct slice word = slice_take_item(&list, '|');

        if (text.size >= word.size &&
            slice_equal_any_case((struct slice){text.data, word.size}, word) &&
            (text.size == word.size || !is_letter(text.data[word.size])))
            return true;
    }
    return false;
}

bool footer_starts_as_total(struct slice text)
{
    return starts_with_word(
        text, "total|totals|subtotal|sub-total|grand total|sum|summe|gesamt|gesamtsumme|"
              "totale|totaal|totalt|somme|suma|summa|razem|Итого|ИТОГО|合計|合计|总计");
}

void footer_watch_release(struct footer_watch *watch)
{
    buffer_release(&watch->waiting);
    *watch = (struct footer_watch){0};
}

/* Passes on the waiting rejects. Those below `last_row` get `advice` instead of their own, if it is
 * set. */
static int pass_on(struct footer_watch *watch, uint64_t last_row, const char *advice,
                   reject_fn *keep, void *context)
{
    struct unpack in = unpack_of(buffer_slice(&watch->waiting));
    struct buffer message = {0};
    int err = buffer_status(&watch->waiting);

    while (!err && unpack_has_more(&in)) {
        struct reject reject = reject_unpack(&in);

        if (advice && reject.line > last_row) {
            buffer_set(&message,
                       (struct slice){reject.message.data,
                                      reject.message.size - strlen(ADVICE_FOR_SHORT_ROW)});
            buffer_add_string(&message, advice);
            reject.message = buffer_slice(&message);
        }
        err = message.failed ? buffer_status(&message) : keep(context, &reject);
    }
    watch->waiting.size = watch->count = 0;
    buffer_release(&message);
    return err;
}

int footer_watch_add(struct footer_watch *watch, const struct reject *reject, reject_fn *keep,
                     void *context)
{
    const bool is_short = strcmp(reject->error, "field_count") == 0 &&
                          slice_ends_with(reject->message, ADVICE_FOR_SHORT_ROW);

    int err =
        !is_short || watch->count == FOOTER_RECORDS_MAX || watch->waiting.size > FOOTER_SIZE_MAX
            ? pass_on(watch, 0, NULL, keep, context)
            : 0;
    if (err || !is_short)
        return err ? err : keep(context, reject);
    reject_pack(&watch->waiting, reject);
    watch->count++;
    return 0;
}

/*
 * A row that only lacks its last, empty fields is short too. A footer comes after a blank line, or
 * is a sentence, or starts with a word that shows what it is.
 */
static bool seems_no_row(const struct reject *reject, uint64_t previous_line)
{
    const bool has_one_field = slice_starts_with(reject->message, "the row has 1 field ");

    return reject->line > previous_line + 1 ||
           (has_one_field &&
            (memchr(reject->record.data, ' ', reject->record.size) ||
             !slice_starts_with(reject->message, "the row has 1 field and the header 2;"))) ||
           footer_starts_as_total(reject->record) ||
           starts_with_word(reject->record, "t|trl|tlr|trailer|footer|eof|end|count|rows|records");
}

int footer_watch_finish(struct footer_watch *watch, const struct row_count *count,
                        uint64_t skip_footer, reject_fn *keep, void *context)
{
    struct unpack in = unpack_of(buffer_slice(&watch->waiting));
    const bool has_total = count->rows > 1 && footer_starts_as_total(slice_of(count->last_label));
    bool is_footer = has_total;
    uint64_t trailing = 0;
    struct buffer advice = {0};

    while (unpack_has_more(&in)) {
        const struct reject reject = reject_unpack(&in);

        if (count->last_whole_line && reject.line > count->last_whole_line && trailing++ == 0)
            is_footer |= seems_no_row(&reject, count->last_whole_line);
    }
    watch->size = is_footer ? has_total + trailing : 0;
    if (count->ends_in_cut_row && trailing == 1)
        buffer_add_string(&advice, "it has no line end, and may be cut short");
    if (is_footer)
        buffer_printf(&advice, "%sif the file ends with a footer, set skip_footer = %" PRIu64,
                      advice.size ? "; " : "", skip_footer + watch->size);

    int err = pass_on(watch, count->last_whole_line, advice.size ? buffer_string(&advice) : NULL,
                      keep, context);
    if (!err)
        err = buffer_status(&advice);
    buffer_release(&advice);
    return err;
}
