#include "base/numbers.h"

#include <stdlib.h>

#include "base/memory.h"

int number_list_add(struct number_list *list, uint64_t number)
{
    int err = memory_grow(&list->items, &list->capacity, list->count + 1, sizeof *list->items);

    if (!err)
        list->items[list->count++] = number;
    return err;
}

void number_list_release(struct number_list *list)
{
    memory_free(list->items);
    *list = (struct number_list){0};
}

static int compare_numbers(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a;
    uint64_t second = *(const uint64_t *)b;

    return (first > second) - (first < second);
}

void number_list_sort(struct number_list *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_numbers);
}

size_t number_list_find(const struct number_list *list, uint64_t number)
{
    const uint64_t *found =
        list->count ? bsearch(&number, list->items, list->count, sizeof number, compare_numbers)
                    : NULL;

    return found ? (size_t)(found - list->items) : list->count;
}

bool number_list_has(const struct number_list *list, uint64_t number)
{
    return number_list_find(list, number) < list->count;
}
