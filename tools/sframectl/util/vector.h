/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Arrays that grow, for code that has to outlive a lack of memory. */
#ifndef UTIL_VECTOR_H
#define UTIL_VECTOR_H

#include <stdbool.h>
#include <stdlib.h>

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

#endif
