#include "maintenance.h"

enum {
    MEMORY
};

static enum exit_status run(const struct invocation *invocation)
{
    const char *store = invocation->operands[0];
    const char *destination = invocation->operands[1];
    struct maintenance job = maintenance_on(stdout);
    uint64_t losses = 0;

    if (maintenance_limit(&job, invocation->options[MEMORY]))
        return complain(EXIT_USAGE);

    int code = maintenance_check_destination(store, destination);
    if (!code)
        code = maintenance_finish(store_repair(store, destination, &job, &losses), store);
    if (!code && losses)
        code = error_set(EUCLEAN, "%s is a sound store, but lacks what is listed as lost",
                         destination);
    else if (!code)
        printf("ok: nothing is lost\n");
    fflush(stdout);
    return conclude(code);
}

const struct verb repair_verb = {
    .name = "repair",
    .operands = {"STORE", "DEST"},
    .summary = "make a sound store from a damaged one",
    .details = "Keeps all that is intact in the new directory DEST, rebuilds what it can from\n"
               "the delivered files, and lists what is lost. It exits with 1 if anything is.\n"
               "STORE must be unmounted, and is not changed.",
    .example = "upsertfs repair ~/store ~/store.repaired",
    .options = {[MEMORY] = MEMORY_OPTION},
    .run = run,
};
