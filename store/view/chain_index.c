#include "view/chain_index.h"

size_t chain_index_footprint(const struct chain_index *index)
{
    size_t numbers = index->marks.capacity + index->segment.capacity + index->starts.capacity;

    return index->key.capacity + numbers * sizeof(uint64_t);
}

void chain_index_release(struct chain_index *index)
{
    buffer_release(&index->key);
    number_list_release(&index->marks);
    number_list_release(&index->segment);
    number_list_release(&index->starts);
}
