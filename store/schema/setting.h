/* Reads the value of one option, and refuses it if it is not of the kind that is wanted. */
#ifndef SCHEMA_SETTING_H
#define SCHEMA_SETTING_H

#include "schema/parser.h"

/* One `name = value`. Quoting the value changes nothing, except that a bare `none` means ''. */
struct setting {
    struct parser *parser;
    struct schema *schema;
    const char *name;
    char *value;
};

/* `wanted` finishes the sentence "it takes ...". */
void setting_refuse(const struct setting *setting, const char *wanted);

/* `choices` is like "'add', 'ignore' or 'fail'". Returns the index of the one chosen. */
unsigned setting_choose(const struct setting *setting, const char *choices);

/* NULL if it is blank. */
char *setting_optional(const struct setting *setting);

bool setting_flag(const struct setting *setting);
uint64_t setting_count(const struct setting *setting);

/* A length of time like '30s', '5m', '26h' or '8d', in microseconds; 0 if it is blank. */
uint64_t setting_duration(const struct setting *setting);

struct guard_limit setting_percent(const struct setting *setting);
void setting_list(const struct setting *setting, struct name_list *list);

/* One ASCII character that may have a meaning in CSV. With `may_be_none`, '' gives 0. */
char setting_character(const struct setting *setting, bool may_be_none);

/* One such character or several, or any outside ASCII. The string has `size` bytes of room. */
void setting_separator(const struct setting *setting, char *string, size_t size);

#endif
