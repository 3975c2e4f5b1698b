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

struct schema_builder *schema_builder_new(void)
{
    struct schema_builder *builder = memory_zeroed(1, sizeof *builder);

    if (builder)
        builder->schema = (struct schema){
            .max_delete.percent = DEFAULT_MAX_DELETE_PERCENT,
            .max_reject.percent = DEFAULT_MAX_REJECT_PERCENT,
            .reading = {.header = true, .quote = '"'},
        };
    return builder;
}

char *schema_builder_keep(struct schema_builder *builder, struct slice value, const char *origin)
{
    struct kept_string *kept = memory_zeroed(1, sizeof *kept + value.size + 1);

    if (!kept)
        return NULL;
    kept->next = builder->strings;
    kept->origin = origin;
    if (value.size)
        memcpy(kept->string, value.data, value.size);
    builder->strings = kept;
    return kept->string;
}

const char *schema_builder_origin(const char *kept)
{
    return ((const struct kept_string *)(kept - offsetof(struct kept_string, string)))->origin;
}

void schema_destroy(struct schema *schema)
{
    struct schema_builder *builder = (struct schema_builder *)schema;

    if (!schema)
        return;
    while (builder->strings) {
        struct kept_string *kept = builder->strings;

        builder->strings = kept->next;
        memory_free(kept);
    }
    serial_release(&schema_type, schema);
    memory_free(builder);
}
