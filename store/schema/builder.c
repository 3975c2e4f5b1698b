#include "schema/builder.h"

#include "base/memory.h"

enum {
    DEFAULT_MAX_DELETE_PERCENT = 20,
    DEFAULT_MAX_REJECT_PERCENT = 5,
};

struct kept_string {
    struct kept_string *next;
    const char *origin;
    char string[];
};

struct outline *outline_new(void)
{
    struct outline *outline = memory_zeroed(1, sizeof *outline);

    if (outline)
        outline->schema = (struct schema){
            .max_delete.percent = DEFAULT_MAX_DELETE_PERCENT,
            .max_reject.percent = DEFAULT_MAX_REJECT_PERCENT,
            .csv = {.header = true, .quote = '"'},
        };
    return outline;
}

char *outline_keep(struct outline *outline, struct text value, const char *origin)
{
    struct kept_string *kept = memory_zeroed(1, sizeof *kept + value.size + 1);

    if (!kept)
        return NULL;
    kept->next = outline->strings;
    kept->origin = origin;
    if (value.size)
        memcpy(kept->string, value.data, value.size);
    outline->strings = kept;
    return kept->string;
}

const char *outline_origin(const char *kept)
{
    return ((const struct kept_string *)(kept - offsetof(struct kept_string, string)))->origin;
}

void schema_destroy(struct schema *schema)
{
    struct outline *outline = (struct outline *)schema;

    if (!schema)
        return;
    while (outline->strings) {
        struct kept_string *kept = outline->strings;

        outline->strings = kept->next;
        memory_free(kept);
    }
    memory_free(schema->columns);
    memory_free(schema->mappings);
    memory_free(schema->key.items);
    memory_free(schema->sequence.items);
    memory_free(schema->partitioning.items);
    memory_free(schema->delete_values.items);
    memory_free(schema->ignore_changes.items);
    memory_free(schema->files.items);
    memory_free(schema->null_words.items);
    memory_free(outline);
}
