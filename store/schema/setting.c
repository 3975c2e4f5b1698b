#include "schema/setting.h"

#include "base/clock.h"
#include "value/number.h"

enum {
    DURATION_COUNT_MAX = 1000000
};

void setting_refuse(const struct setting *setting, const char *wanted)
{
    parser_refuse(setting->parser, schema_builder_origin(setting->value),
                  "%s cannot be '%s'; it takes %s", setting->name,
                  name_escape(setting->value).string, wanted);
}

unsigned setting_choose(const struct setting *setting, const char *choices)
{
    struct slice list = slice_of(choices);

    for (unsigned place = 0; list.size; place++) {
        slice_take_item(&list, '\'');
        if (slice_equal_any_case(slice_take_item(&list, '\''), slice_of(setting->value)))
            return place;
    }
    setting_refuse(setting, choices);
    return 0;
}

char *setting_optional(const struct setting *setting)
{
    return slice_trim(slice_of(setting->value)).size ? setting->value : NULL;
}

bool setting_flag(const struct setting *setting)
{
    bool flag = false;

    if (!value_read_flag(slice_of(setting->value), &flag))
        setting_refuse(setting, "true or false");
    return flag;
}

uint64_t setting_count(const struct setting *setting)
{
    uint64_t count = 0;

    if (!slice_to_number(slice_of(setting->value), &count) || count > UINT32_MAX)
        setting_refuse(setting, "a whole number from 0 to 4294967295");
    return count;
}

uint64_t setting_duration(const struct setting *setting)
{
    static const struct {
        const char *name;
        uint64_t seconds;
    } units[] = {{"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};
    const struct slice text = slice_trim(slice_of(setting->value));
    const size_t digits = text.size ? strspn(text.data, "0123456789") : 0;
    const struct slice unit = slice_trim((struct slice){text.data + digits, text.size - digits});
    uint64_t count = 0;

    if (text.size == 0)
        return 0;
    if (slice_to_number((struct slice){text.data, digits}, &count) && count > 0 &&
        count <= DURATION_COUNT_MAX) {
        for (size_t i = 0; i < COUNT_OF(units); i++) {
            if (slice_equal(unit, slice_of(units[i].name)))
                return count * units[i].seconds * CLOCK_SECOND;
        }
    }
    setting_refuse(setting, "a whole number from 1 to 1000000 and a unit in single quotes, like "
                            "'30s', '5m', '26h' or '8d'");
    return 0;
}

struct guard_limit setting_percent(const struct setting *setting)
{
    char scratch[VALUE_MAX];
    struct slice clean = {0};
    struct plain_number number;
    double digits = 0;
    double divisor = 1;

    if (!number_clean_bare(slice_of(setting->value), scratch, &clean) ||
        !number_split_plain(clean, &number) || number.negative || clean.size > NUMBER_SAFE_DIGITS) {
        setting_refuse(setting, "a number from 0 to 100");
        return (struct guard_limit){0};
    }
    for (size_t i = 0; i < clean.size; i++) {
        if (clean.data[i] != '.')
            digits = digits * 10 + (clean.data[i] - '0');
    }
    for (size_t i = 0; i < number.fraction.size; i++)
        divisor *= 10;
    if (digits > 100 * divisor)
        setting_refuse(setting, "a number from 0 to 100");
    return (struct guard_limit){digits / divisor, true};
}

void setting_list(const struct setting *setting, struct name_list *list)
{
    for (struct slice rest = slice_of(setting->value); rest.size;) {
        struct slice item = slice_trim(slice_take_item(&rest, ','));

        if (list->count == COLUMNS_MAX)
            setting_refuse(setting, "a list of at most 4096 items");
        if (item.size)
            parser_add_name(
                setting->parser, list,
                parser_keep(setting->parser, item, schema_builder_origin(setting->value)));
    }
}

/* The character that a spelling such as \t or \x01 stands for; 0 if it is no such spelling. */
static char read_escape(const char *value)
{
    static const char hex[] = "0123456789abcdef";

    if (strcmp(value, "\\t") == 0 || slice_equal_any_case(slice_of(value), slice_of("tab")))
        return '\t';
    if (strcmp(value, "\\\\") == 0)
        return '\\';
    if (strlen(value) != 4 || !slice_starts_with(slice_of(value), "\\x"))
        return 0;

    const char *high = strchr(hex, char_lower(value[2]));
    const char *low = strchr(hex, char_lower(value[3]));

    return (char)(high && low ? (high - hex) * 16 + (low - hex) : 0);
}

char setting_character(const struct setting *setting, bool may_be_none)
{
    char c = (char)(strlen(setting->value) == 1 ? setting->value[0] : read_escape(setting->value));

    if (may_be_none && !*setting->value)
        return 0;
    if (c == 0 || (unsigned char)c >= 0x80 || c == '\n' || c == '\r' || char_is_digit(c) ||
        (char_lower(c) >= 'a' && char_lower(c) <= 'z'))
        setting_refuse(setting, "one ASCII character that is no letter, digit or line end; write a "
                                "tab as '\\t' and a control character like '\\x01'");
    return c;
}

/* Like 'comma', '\\n' or '0x1F': more likely an attempt to name a character than a separator. */
static bool names_a_character(const char *value)
{
    const char *at = value + (value[0] == '\\');

    while (char_is_digit(*at) || (char_lower(*at) >= 'a' && char_lower(*at) <= 'z'))
        at++;
    return *at == '\0';
}

void setting_separator(const struct setting *setting, char *string, size_t size)
{
    const char *value = setting->value;

    if (strlen(value) <= 1 || read_escape(value)) {
        string[0] = setting_character(setting, false);
        string[1] = '\0';
    } else if (strlen(value) >= size || strpbrk(value, "\r\n") || names_a_character(value)) {
        setting_refuse(setting,
                       "the characters themselves, in at most 8 bytes with no line end, like "
                       "';' or '||'; write a tab as '\\t' and a control character like '\\x01'");
    } else {
        memcpy(string, value, strlen(value) + 1);
    }
}
