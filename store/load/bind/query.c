#include "load/bind/query.h"

#include "load/bind/lacking.h"

static void bind_inputs(struct binder *binder)
{
    struct binding *binding = binder->binding;
    const struct schema *schema = binding->schema;
    const struct query *query = &schema->query;

    binding->first_input = binding->bound_count;
    for (size_t i = 0; i < query->input_count; i++) {
        struct bound_column *input = &binding->bound[binder_add_input(binder, query->inputs[i])];

        input->is_key =
            name_list_has(&schema->key, input->name) && !query_item(query, query->inputs[i]);
    }
    for (size_t i = 0; i < query->program.node_count; i++) {
        const struct expr_node *node = &query->program.nodes[i];

        if (node->op == OP_INPUT && node->text && !binding_input(binding, node)->is_declared)
            bound_column_declare(&binding->bound[binding->first_input + node->index],
                                 schema_column(schema, node->text));
    }
}

/* Whether an item is one of the file's columns, read as it would be without SELECT. */
static bool is_only_named(const struct expr_node *root, const struct select_item *item)
{
    return root->op == OP_INPUT && (!root->text || strcmp(root->text, item->name) == 0);
}

static int bind_computed(const struct binder *binder, struct bound_column *column, uint32_t root)
{
    const struct binding *binding = binder->binding;
    const struct bound_column *needed = binding_find_lacking(binding, root, false);
    bool has_field = false;
    bool has_system = false;

    for (const struct expr_node *input = NULL;
         (input = query_next_input(&binding->schema->query, root, input));) {
        has_field |= binding_input(binding, input)->field != NO_FIELD;
        has_system |= binding_input(binding, input)->system != SYSTEM_NONE;
    }
    if (!has_field && binding_find_lacking(binding, root, true))
        return 0;
    if (needed && binder->header->format != FORMAT_JSONL)
        return refuse_lacking_input(binder->resolver, needed->name, column->name);
    column->expression = root;
    column->is_of_delivery = has_system && !has_field;
    return 0;
}

static int bind_item(struct binder *binder, size_t number)
{
    struct binding *binding = binder->binding;
    const struct query *query = &binding->schema->query;
    const struct select_item *item = &query->items[number];
    const struct expr_node *root = &query->program.nodes[item->root];
    struct bound_column *column = &binding->bound[binder_bind_name(binder, item->name)];

    column->item = number + 1;
    column->field = NO_FIELD;
    if (!is_only_named(root, item))
        return bind_computed(binder, column, item->root);
    column->field = binding_input(binding, root)->field;
    column->system = binding_input(binding, root)->system;
    return 0;
}

int bind_query(struct binder *binder)
{
    struct binding *binding = binder->binding;
    const struct schema *schema = binding->schema;
    int err = 0;

    for (size_t i = 0; schema->query.omits_others && i < binding->columns->count; i++)
        if (!name_list_has(&schema->sequence, binding->bound[i].name))
            binding->bound[i].field = NO_FIELD;
    bind_inputs(binder);

    /* A JSON file's names are not all known until it has been read: see read_once. */
    const struct bound_column *lacking = binding_find_lacking(binding, schema->query.where, false);
    if (lacking && binder->header->format != FORMAT_JSONL)
        err = refuse_lacking_input(binder->resolver, lacking->name, (struct slice){0});
    for (size_t i = 0; i < schema->query.item_count && !err; i++)
        err = bind_item(binder, i);
    return err;
}
