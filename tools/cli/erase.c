#include "maintenance.h"

enum {
    PLAN,
    MEMORY
};

static enum exit_status run(const struct invocation *invocation)
{
    const char *store = invocation->operands[0];
    const struct erase_request request = {invocation->operands[1], invocation->operands[2],
                                          invocation->operands + 3, invocation->operand_count - 3,
                                          invocation->options[PLAN] != NULL};
    struct maintenance job = maintenance_on(stdout);

    if (maintenance_limit(&job, invocation->options[MEMORY]))
        return complain(EXIT_USAGE);
    return conclude(maintenance_finish(store_erase(store, &request, &job), store));
}

const struct verb erase_verb = {
    .name = "erase",
    .operands = {"STORE", "TABLE", "COLUMN", "VALUE"},
    .more_operands = "...",
    .summary = "remove rows, and all of their past",
    .details = "Removes from an unmounted store every row that has one of the values in that\n"
               "column, with the whole past of its key, from the table, its files and the tables\n"
               "that feed or follow it. It takes effect whole or not at all, cannot be undone,\n"
               "and needs room for a copy of the store.",
    .example = "upsertfs erase --plan ~/store customers customer_id 1042",
    .options = {[PLAN] = {"plan", 0, NULL, "only count; the store may be mounted"},
                [MEMORY] = MEMORY_OPTION},
    .run = run,
};
