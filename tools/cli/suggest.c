#include "api/store.h"
#include "command.h"

static enum exit_status run(const struct invocation *invocation)
{
    struct buffer definition = {0};
    int code = definition_suggest(invocation->operands, invocation->operand_count, &definition);

    if (!code)
        fputs(buffer_string(&definition), stdout);
    buffer_release(&definition);
    return conclude(code);
}

const struct verb suggest_verb = {
    .name = "suggest",
    .operands = {"FILE"},
    .more_operands = "...",
    .summary = "print a definition to start from",
    .details =
        "Reads each FILE whole, and prints a schema.sql under which they all load: options,\n"
        "types that every value fits, and a key that is unique in each file. Its doubts are\n"
        "comments. It needs no store, and loads nothing.",
    .example = "upsertfs suggest monday.csv tuesday.csv > ~/tables/customers/schema.sql",
    .run = run,
};
