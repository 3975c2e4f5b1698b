/* A growable array of 64-bit numbers. Initialize it with {0}. */
#ifndef BASE_NUMBERS_H
#define BASE_NUMBERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct number_list {
    uint64_t *items;
    size_t count;
    size_t capacity;
};

int number_list_add(struct number_list *list, uint64_t number);
void number_list_release(struct number_list *list);

void number_list_sort(struct number_list *list);

/* The list must be sorted. */
bool number_list_has(const struct number_list *list, uint64_t number);

/* The index of a number in a sorted list, or the list's count if it lacks it. */
size_t number_list_find(const struct number_list *list, uint64_t number);

#endif
