/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Arrays that grow, for code that has to outlive a lack of memory. */
#ifndef UTIL_VECTOR_H
#define UTIL_VECTOR_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* One that has FAILED to grow takes no more items, so its owner need only ask at the end. */
#define VECTOR(type) struct { type *items; size_t count, capacity; bool failed; }

static inline void *grow_items(void *items, size_t *capacity, size_t count, size_t item_size, bool *failed)
{
	size_t wanted = count + count / 2 + 16;
	void *grown = reallocarray(items, wanted, item_size);

	if (grown)
		*capacity = wanted;
	else
		*failed = true;
	return grown ?: items;
}

/* Make room for N more items, at least one, and yield a pointer to the first, or NULL. */
#define vector_try_extend(vector, n) ({								\
	__typeof__(vector) vector_ = (vector);							\
	size_t first_ = vector_->count, count_ = first_ + (n);					\
												\
	if (count_ > vector_->capacity && !vector_->failed)					\
		vector_->items = grow_items(vector_->items, &vector_->capacity, count_,		\
					    sizeof(*vector_->items), &vector_->failed);		\
	if (!vector_->failed)									\
		vector_->count = count_;							\
	vector_->failed ? NULL : vector_->items + first_;					\
})

#define vector_push(vector, ...) do {				\
	__auto_type slot_ = vector_try_extend(vector, 1);	\
								\
	if (slot_)						\
		*slot_ = (__VA_ARGS__);				\
} while (0)

#define vector_for_each(item, vector)						\
	for (__auto_type item = (vector)->items;				\
	     item && item < (vector)->items + (vector)->count; item++)

#define vector_sort(vector, compare)						\
	((vector)->count ? qsort((vector)->items, (vector)->count,		\
				 sizeof(*(vector)->items), compare) : (void)0)

static inline uint64_t leading_address(const char *item)
{
	uint64_t address;

	memcpy(&address, item, sizeof(address));
	return address;
}

/* Merge the sorted items from LEFT to RIGHT with those from there to END.  Only those that overlap are moved. */
static inline __attribute__((always_inline)) void merge_items(char *left, char *right, char *end, size_t size,
							      char *spare)
{
	char *out = right, *spare_end;

	while (out > left && leading_address(out - size) > leading_address(right))
		out -= size;
	spare_end = mempcpy(spare, out, right - out);
	for (; spare < spare_end; out += size) {
		bool takes_right = right < end && leading_address(right) < leading_address(spare);

		memcpy(out, takes_right ? right : spare, size);
		right += takes_right ? size : 0;
		spare += takes_right ? 0 : size;
	}
}

/* Inlined, so that the size is a constant.  Return false if there is no memory. */
static inline __attribute__((always_inline)) bool sort_by_address(char *items, size_t count, size_t size)
{
	char *spare = count > 1 ? reallocarray(NULL, count, size) : NULL;

	for (size_t run = 1; spare && run < count; run *= 2)
		for (size_t at = 0; at + run < count; at += 2 * run)
			if (leading_address(items + (at + run - 1) * size) > leading_address(items + (at + run) * size))
				merge_items(items + at * size, items + (at + run) * size,
					    items + (at + 2 * run < count ? at + 2 * run : count) * size, size, spare);
	free(spare);
	return count <= 1 || spare;
}

/*
 * For items that begin with an address; equal ones stay in their order.  Linkers leave
 * most in order, which makes this several times as fast as qsort().  The vector can fail.
 */
#define vector_sort_by_address(vector)						\
	((vector)->failed |= !sort_by_address((char *)(vector)->items, (vector)->count, sizeof(*(vector)->items)))

#endif
