#include "base/phrase.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

struct phrase phrase_number(uint64_t number)
{
    struct phrase phrase = {""};
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, number);
    char *at = phrase.string;

    for (int i = 0; i < count; i++) {
        if (i > 0 && (count - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits[i];
    }
    return phrase;
}

struct phrase phrase_count(uint64_t number, const char *one, const char *many)
{
    struct phrase phrase = phrase_number(number);
    size_t size = strlen(phrase.string);

    snprintf(phrase.string + size, sizeof phrase.string - size, " %s", number == 1 ? one : many);
    return phrase;
}

struct phrase phrase_bytes(uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    struct phrase phrase;
    double amount = (double)bytes / 1024;
    size_t unit = 0;

    if (bytes < 1024)
        return phrase_count(bytes, "byte", "bytes");
    for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    snprintf(phrase.string, sizeof phrase.string, "%.1f %s", amount, units[unit]);
    return phrase;
}

struct phrase phrase_duration(uint64_t seconds)
{
    static const struct {
        uint64_t seconds;
        const char *one;
        const char *many;
    } units[] = {{86400, "day", "days"}, {3600, "hour", "hours"}, {60, "minute", "minutes"}};

    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (seconds % units[i].seconds == 0)
            return phrase_count(seconds / units[i].seconds, units[i].one, units[i].many);
    }
    return phrase_count(seconds, "second", "seconds");
}
