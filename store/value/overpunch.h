/* COBOL's way to write a digit and a sign as one ASCII character. */
#ifndef VALUE_OVERPUNCH_H
#define VALUE_OVERPUNCH_H

#include <stdbool.h>

/*
 * Returns the digit, or -1 if this is no overpunch. A file that was converted from EBCDIC has { and
 * A to I for +0 to +9, and } and J to R for -0 to -9. ASCII compilers write p to y for -0 to -9.
 */
static inline int overpunch_read(char character, bool *negative)
{
    *negative = character == '}' || (character >= 'J' && character <= 'y');
    if (character == '{' || character == '}')
        return 0;
    if (character >= 'A' && character <= 'R')
        return (character - 'A') % 9 + 1;
    return character >= 'p' && character <= 'y' ? character - 'p' : -1;
}

#endif
