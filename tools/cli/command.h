/* What the upsertfs subcommands (verbs) share: option parsing, help and errors. */
#ifndef TOOLS_CLI_COMMAND_H
#define TOOLS_CLI_COMMAND_H

#include <stdio.h>

#include "base/buffer.h"
#include "base/phrase.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_REFUSED = 1,
    EXIT_USAGE = 2,
};

enum {
    VERB_OPTIONS_MAX = 6,
    VERB_OPERANDS_MAX = 4,
};

struct verb_option {
    const char *name;
    char letter;       /* 0 if it has only its name */
    const char *value; /* what its value is called; NULL if it takes none */
    const char *help;
    bool adds_up; /* given again, its values are joined by commas */
};

struct invocation {
    const struct verb *verb;
    const char *options[VERB_OPTIONS_MAX]; /* by their place in the verb; NULL if not given */
    char **operands;
    size_t operand_count;
};

struct verb {
    const char *name;
    const char *operands[VERB_OPERANDS_MAX]; /* those that it needs */
    const char *more_operands;               /* like "FILE...", if any number may follow */
    const char *summary;
    const char *details; /* lines for --help */
    const char *example;
    struct verb_option options[VERB_OPTIONS_MAX];
    enum exit_status (*run)(const struct invocation *invocation);
};

extern const struct verb mount_verb;
extern const struct verb mount_helper_verb;
extern const struct verb unmount_verb;
extern const struct verb load_verb;
extern const struct verb suggest_verb;
extern const struct verb plan_verb;
extern const struct verb cat_verb;
extern const struct verb status_verb;
extern const struct verb check_verb;
extern const struct verb backup_verb;
extern const struct verb compact_verb;
extern const struct verb upgrade_verb;
extern const struct verb erase_verb;
extern const struct verb repair_verb;

/* Parses the arguments after `words[0]`, and runs the verb or shows its help. */
enum exit_status verb_run(const struct verb *verb, int count, char **words);

/* Like "cat STORE TABLE/VIEW". */
void verb_add_synopsis(const struct verb *verb, struct buffer *out);
void verb_show_help(const struct verb *verb);

/* Prints text that may be users' own, so that it takes one line and cannot drive a terminal. */
void print_escaped(FILE *stream, struct slice text);

/* Prints the calling thread's error message as one line, and returns `status`. */
enum exit_status complain(enum exit_status status);

/* EXIT_DONE for 0; otherwise complains. */
enum exit_status conclude(int code);

#endif
