#include "format/xlsx/styles.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "value/datetime.h"
#include "value/number.h"

enum {
    FORMAT_ID_MAX = 65535,
    STYLES_MAX = 1 << 20,
    /* A decimal of up to this many digits is the shortest for its double. More than 17 never are.
     */
    EXACT_DIGITS = 15,
    ENOUGH_DIGITS = 17,
    STORED_SIZE_MAX = 400,
};

struct style_reader {
    struct buffer *styles;
    struct buffer
        formats; /* for each id of a number format: 1 + its style, or 0 if it is built in */
    bool in_formats;
    bool in_cell_styles;
};

static enum cell_style built_in_style(uint64_t id)
{
    if (id == 22 || id == 77)
        return STYLE_TIMESTAMP;
    if (id == 46 || id == 79)
        return STYLE_DURATION;
    if ((id >= 18 && id <= 21) || id == 32 || id == 33 || id == 45 || id == 47 || id == 75 ||
        id == 76 || id == 78 || id == 80)
        return STYLE_TIME;
    /* After the first come those for East Asia and for Thailand. */
    if ((id >= 14 && id <= 17) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58) ||
        (id >= 71 && id <= 81))
        return STYLE_DATE;
    return STYLE_NUMBER;
}

/* Goes by the first section of a code like "yyyy-mm-dd hh:mm" or "#,##0.00;[Red]-#,##0.00". */
static enum cell_style style_of_code(const char *code)
{
    unsigned style = STYLE_NUMBER;
    bool has_m = false;

    for (const char *at = code; at && *at && *at != ';'; at = at ? at + 1 : NULL) {
        const char letter = char_lower(*at);

        if (letter == '[' && at[1 + strspn(at + 1, "hHmMsS")] == ']')
            return STYLE_DURATION;
        if (letter == '"' || letter == '[')
            at = strchr(at + 1, letter == '"' ? '"' : ']');
        else if (strchr("\\_*", letter) && at[1])
            at++;
        style |= letter == 'y' || letter == 'd'   ? STYLE_DATE
                 : letter == 'h' || letter == 's' ? STYLE_TIME
                                                  : 0;
        has_m |= letter == 'm';
    }
    return !style && has_m ? STYLE_DATE : style;
}

static int on_start(void *context, const char *name, const char **attributes)
{
    struct style_reader *reader = context;
    struct buffer *formats = &reader->formats;
    uint64_t id;

    if (!slice_to_number(slice_of(part_attribute(attributes, "numFmtId")), &id))
        id = 0;
    reader->in_formats |= strcmp(name, "numFmts") == 0;
    reader->in_cell_styles |= strcmp(name, "cellXfs") == 0;
    if (reader->in_formats && strcmp(name, "numFmt") == 0) {
        if (id > FORMAT_ID_MAX)
            return part_refuse("it has too many number formats");
        buffer_add_repeated(formats, '\0', id + 1 - min(formats->size, id + 1));
        if (!formats->failed)
            formats->data[id] = (char)(1 + style_of_code(part_attribute(attributes, "formatCode")));
    } else if (reader->in_cell_styles && strcmp(name, "xf") == 0) {
        if (reader->styles->size == STYLES_MAX)
            return part_refuse("it has too many styles");
        buffer_add_char(reader->styles,
                        (char)(id < formats->size && formats->data[id] ? formats->data[id] - 1
                                                                       : (int)built_in_style(id)));
    }
    return formats->failed ? buffer_status(formats) : buffer_status(reader->styles);
}

static int on_end(void *context, const char *name)
{
    struct style_reader *reader = context;

    reader->in_formats &= strcmp(name, "numFmts") != 0;
    reader->in_cell_styles &= strcmp(name, "cellXfs") != 0;
    return 0;
}

int styles_read(struct buffer *styles, const struct package *package, const char *name)
{
    static const struct part_handlers handlers = {on_start, on_end};
    struct style_reader reader = {styles};

    int error = part_parse(package, name, &handlers, &reader);
    buffer_release(&reader.formats);
    return error;
}

static bool add_shortest(struct buffer *out, double value)
{
    char digits[32];
    char scratch[VALUE_MAX];
    struct slice plain;

    for (int count = EXACT_DIGITS; count <= ENOUGH_DIGITS; count++) {
        snprintf(digits, sizeof digits, "%.*g", count, value);
        if (strtod(digits, NULL) == value)
            break;
    }
    if (number_clean((struct type){.kind = TYPE_DECIMAL}, '.', slice_of(digits), scratch, &plain))
        return false;
    buffer_add_slice(out, plain);
    return true;
}

/* Hours, minutes and seconds, to the millisecond. The hours may be over 23. */
static void add_clock(struct buffer *out, double days)
{
    const uint64_t total = (uint64_t)(fabs(days) * DATETIME_DAY_SECONDS * 1000 + 0.5);

    buffer_printf(out, "%s%02" PRIu64 ":%02u:%02u.%03u", days < 0 && total ? "-" : "",
                  total / 3600000, (unsigned)(total / 60000 % 60), (unsigned)(total / 1000 % 60),
                  (unsigned)(total % 1000));
    for (size_t i = 0; i < 4 && !out->failed && out->data[out->size - 1] == (i < 3 ? '0' : '.');
         i++)
        out->size--;
}

bool styles_add_cell(struct buffer *out, struct slice stored, enum cell_style style,
                     bool counts_from_1904)
{
    char text[STORED_SIZE_MAX + 1] = "";
    struct plain_number number;
    struct datetime datetime;
    char *end;

    if (style == STYLE_NUMBER && stored.size <= EXACT_DIGITS &&
        number_split_plain(stored, &number) &&
        !(stored.data[stored.size - 1] == '0' && (number.fraction.size || number.negative))) {
        buffer_add_slice(out, stored);
        return true;
    }
    slice_put(text, slice_clip(stored, STORED_SIZE_MAX));

    const double value = strtod(text, &end);
    if (end != text + stored.size || !isfinite(value))
        return false;
    if ((style == STYLE_DURATION && fabs(value) < INT32_MAX) ||
        (style & STYLE_TIME && value >= 0 && value < 1 &&
         (style == STYLE_TIME || !counts_from_1904)))
        add_clock(out, value);
    else if (style == STYLE_NUMBER || !datetime_of_serial(&datetime, value, counts_from_1904))
        return add_shortest(out, value);
    else if (style == STYLE_DATE && !datetime.second && !datetime.nanosecond)
        buffer_add_slice(out, datetime_spell_date(&datetime, text));
    else
        buffer_add_slice(out, datetime_spell(&datetime, text));
    return true;
}
