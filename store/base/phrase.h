/* Numbers as people read them. */
#ifndef BASE_PHRASE_H
#define BASE_PHRASE_H

#include <stdint.h>

/* Text like "1 row" or "1,200 rows". Returned by value: use `.string` in the same expression. */
struct phrase {
    char string[64];
};
struct phrase phrase_number(uint64_t number);
struct phrase phrase_count(uint64_t number, const char *one, const char *many);
struct phrase phrase_bytes(uint64_t bytes);

/* In the largest unit that gives a whole number, like "26 hours". */
struct phrase phrase_duration(uint64_t seconds);

#endif
