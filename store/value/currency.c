#include "value/currency.h"

#include "base/memory.h"

enum {
    COUNTRY_LETTERS_MAX = 3 /* before a dollar sign, as in R$ and US$ */
};

/* Cents are left out: beside a bare 1.25, 50¢ is not 50. */
static const char *const signs[] = {
    "$", "£", "¥",  "฿",  "₡",  "₦",  "₨",   "₩",  "₪",   "₫",   "€",   "₭",
    "₮", "₱", "₲",  "₴",  "₵",  "₸",  "₹",   "₺",  "₼", "₽", "₾", "₿",
    "֏", "৳", "＄", "￡", "￥", "￦", "kr.", "kr", "zł",  "Kč",
};

/* After the first two: a no-break space, a narrow one, a thin one, a figure one, a wide one. */
static const char *const spaces[] = {
    " ", "\t", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89", "\xE2\x80\x87", "\xE3\x80\x80",
};

static struct slice without_spaces(struct slice text)
{
    for (size_t before = 0; before != text.size;) {
        before = text.size;
        for (size_t i = 0; i < COUNT_OF(spaces); i++) {
            if (slice_starts_with(text, spaces[i]))
                text = slice_after(text, strlen(spaces[i]));
            if (slice_ends_with(text, spaces[i]))
                text.size -= strlen(spaces[i]);
        }
    }
    return text;
}

static bool has_digit(struct slice text)
{
    for (size_t i = 0; i < text.size; i++)
        if (char_is_digit(text.data[i]))
            return true;
    return false;
}

static struct slice find_sign(struct slice raw)
{
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        struct slice sign = slice_of(signs[i]);

        sign.data = memmem(raw.data, raw.size, sign.data, sign.size);
        if (!sign.data)
            continue;
        while (i == 0 && sign.size <= COUNTRY_LETTERS_MAX && sign.data > raw.data &&
               sign.data[-1] >= 'A' && sign.data[-1] <= 'Z')
            sign = (struct slice){sign.data - 1, sign.size + 1};
        return sign;
    }
    return (struct slice){0};
}

bool currency_split(struct slice raw, char scratch[static VALUE_MAX], struct slice *sign,
                    struct slice *number)
{
    if (raw.size >= VALUE_MAX)
        return false;
    *sign = find_sign(raw);
    if (!sign->size)
        return false;

    const size_t place = (size_t)(sign->data - raw.data);
    const struct slice before = without_spaces((struct slice){raw.data, place});
    const struct slice after = without_spaces(slice_after(raw, place + sign->size));
    /* In 1€50 or 1,€ the sign would be inside the number. */
    if (has_digit(before) == has_digit(after) || slice_ends_with(before, ",") ||
        slice_ends_with(before, "."))
        return false;
    slice_put(slice_put(scratch, before), after);
    *number = (struct slice){scratch, before.size + after.size};
    return true;
}
