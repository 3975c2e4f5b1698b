#include "command.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/suggest.h"

enum {
    FIRST_OPTION_CODE = 256, /* long options' codes start above all letters */
    HELP_COLUMN = 24,
};

static const struct verb_option help_option = {"help", 'h', NULL, "show this help", false};

struct parser {
    const struct verb *verb;
    const struct verb_option *options[VERB_OPTIONS_MAX + 1]; /* the verb's, then --help */
    size_t count;
    struct option names[VERB_OPTIONS_MAX + 2];
    char letters[2 * VERB_OPTIONS_MAX + 3];
    bool given[VERB_OPTIONS_MAX + 1];
    struct buffer values[VERB_OPTIONS_MAX + 1];
};

void print_escaped(FILE *stream, struct slice text)
{
    struct buffer shown = {0};

    buffer_add_escaped(&shown, text);
    fputs(buffer_string(&shown), stream);
    buffer_release(&shown);
}

enum exit_status complain(enum exit_status status)
{
    fflush(stdout);
    fputs("upsertfs: ", stderr);
    print_escaped(stderr, slice_of(error_message()));
    fputc('\n', stderr);
    return status;
}

enum exit_status conclude(int code)
{
    return code ? complain(EXIT_REFUSED) : EXIT_DONE;
}

static size_t operands_needed(const struct verb *verb)
{
    size_t count = 0;

    while (count < VERB_OPERANDS_MAX && verb->operands[count])
        count++;
    return count;
}

void verb_add_synopsis(const struct verb *verb, struct buffer *out)
{
    buffer_add_string(out, verb->name);
    for (size_t i = 0; i < operands_needed(verb); i++)
        buffer_printf(out, " %s", verb->operands[i]);
    if (verb->more_operands)
        buffer_printf(out, "%s%s", verb->more_operands[0] == '.' ? "" : " ", verb->more_operands);
}

static void show_option(const struct verb_option *option)
{
    int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");

    width += printf("--%s %s", option->name, option->value ? option->value : "");
    printf("%*s %s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", option->help);
}

void verb_show_help(const struct verb *verb)
{
    struct buffer synopsis = {0};

    verb_add_synopsis(verb, &synopsis);
    printf("Usage: upsertfs %s%s\n\n%s\n\nOptions:\n", buffer_string(&synopsis),
           verb->options[0].name ? " [OPTION...]" : "", verb->details);
    for (size_t i = 0; i < VERB_OPTIONS_MAX && verb->options[i].name; i++)
        show_option(&verb->options[i]);
    show_option(&help_option);
    printf("\nExample:\n  %s\n", verb->example);
    buffer_release(&synopsis);
}

static void add_option(struct parser *parser, const struct verb_option *option)
{
    char *letters_end = parser->letters + strlen(parser->letters);

    parser->names[parser->count] =
        (struct option){option->name, option->value ? required_argument : no_argument, NULL,
                        FIRST_OPTION_CODE + (int)parser->count};
    parser->options[parser->count++] = option;
    if (option->letter) {
        letters_end[0] = option->letter;
        letters_end[1] = option->value ? ':' : '\0';
    }
}

/* The index of the option that getopt returned `code` for, or `count` if there is none. */
static size_t find_option(const struct parser *parser, int code)
{
    size_t i = 0;

    while (i < parser->count && code != parser->names[i].val &&
           (!code || code != parser->options[i]->letter))
        i++;
    return i;
}

static int refuse_option(const struct parser *parser, const char *word)
{
    size_t known = find_option(parser, optopt);

    if (known < parser->count)
        return error_set(EINVAL, "--%s %s", parser->options[known]->name,
                         parser->options[known]->value ? "needs a value" : "takes no value");
    if (optopt)
        return error_set(EINVAL, "unknown option -%c", optopt);

    struct suggestion suggestion = {.word = {word + 2, strcspn(word + 2, "=")}};
    for (size_t i = 0; i < parser->count; i++)
        suggestion_consider(&suggestion, parser->options[i]->name);
    if (suggestion.best.size > 0)
        return error_set(EINVAL, "unknown option %s (did you mean --%s?)", word,
                         suggestion.best.data);
    return error_set(EINVAL, "unknown option %s", word);
}

static int read_options(struct parser *parser, int count, char **words)
{
    for (;;) {
        int code = getopt_long(count, words, parser->letters, parser->names, NULL);
        size_t i = find_option(parser, code);

        if (code == -1)
            return 0;
        if (i == parser->count)
            return refuse_option(parser, words[optind - 1]);
        if (parser->given[i] && parser->options[i]->adds_up)
            buffer_add_char(&parser->values[i], ',');
        else
            parser->values[i].size = 0;
        parser->given[i] = true;
        buffer_add_string(&parser->values[i], parser->options[i]->value ? optarg : "");
        buffer_string(&parser->values[i]);
        if (buffer_status(&parser->values[i]))
            return ENOMEM;
    }
}

static int check_operands(const struct invocation *invocation)
{
    const struct verb *verb = invocation->verb;
    size_t needed = operands_needed(verb);

    if (invocation->operand_count < needed)
        return error_set(EINVAL, "%s is missing", verb->operands[invocation->operand_count]);
    if (invocation->operand_count > needed && !verb->more_operands)
        return error_set(EINVAL, "unexpected \"%s\"", invocation->operands[needed]);
    for (size_t i = 0; i < needed; i++) {
        if (!invocation->operands[i][0])
            return error_set(EINVAL, "%s is empty", verb->operands[i]);
    }
    return 0;
}

static enum exit_status parse_and_run(struct parser *parser, int count, char **words)
{
    const struct verb *verb = parser->verb;
    int code = read_options(parser, count, words);
    struct invocation invocation = {verb, {NULL}, words + optind, (size_t)(count - optind)};

    if (!code && parser->given[parser->count - 1]) {
        verb_show_help(verb);
        return EXIT_DONE;
    }
    if (code || check_operands(&invocation)) {
        error_format("%s: %s; see upsertfs %s --help", verb->name, error_message(), verb->name);
        return complain(EXIT_USAGE);
    }
    for (size_t i = 0; i + 1 < parser->count; i++)
        invocation.options[i] = parser->given[i] ? parser->values[i].data : NULL;
    return verb->run(&invocation);
}

enum exit_status verb_run(const struct verb *verb, int count, char **words)
{
    struct parser parser = {.verb = verb, .letters = ":"}; /* the colon keeps getopt quiet */

    for (size_t i = 0; i < VERB_OPTIONS_MAX && verb->options[i].name; i++)
        add_option(&parser, &verb->options[i]);
    add_option(&parser, &help_option);

    enum exit_status status = parse_and_run(&parser, count, words);
    for (size_t i = 0; i < parser.count; i++)
        buffer_release(&parser.values[i]);
    return status;
}
