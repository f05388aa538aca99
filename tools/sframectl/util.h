/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Memory, growing arrays, and names that are safe to print. */
#ifndef UTIL_H
#define UTIL_H

#include <stdbool.h>
#include <stddef.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_arg) __attribute__((format(printf, format_arg, format_arg + 1)))

/* Exit statuses.  The worst one wins. */
enum { EXIT_FINE, EXIT_FINDINGS, EXIT_TROUBLE };

/* These end the program if there is no memory. */
void *allocated(void *pointer) __attribute__((returns_nonnull));
char *format_string(const char *format, ...) PRINTF(1);
void *reserve(void *items, size_t *capacity, size_t count, size_t item_size);

#define VECTOR(type) struct { type *items; size_t count, capacity; }

/* Make room for N more items, and yield a pointer to the first. */
#define vector_extend(vector, n) ({							\
	__typeof__(vector) vector_ = (vector);						\
	size_t first_ = vector_->count;							\
											\
	vector_->count += (n);								\
	if (vector_->count > vector_->capacity)						\
		vector_->items = reserve(vector_->items, &vector_->capacity,		\
					 vector_->count, sizeof(*vector_->items));	\
	vector_->items + first_;							\
})
#define vector_add(vector) vector_extend(vector, 1)

#define vector_for_each(item, vector)						\
	for (__auto_type item = (vector)->items;				\
	     item && item < (vector)->items + (vector)->count; item++)

#define vector_sort(vector, compare)						\
	((vector)->count ? qsort((vector)->items, (vector)->count,		\
				 sizeof(*(vector)->items), compare) : (void)0)

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* A copy of NAME with control characters, backslashes and bad UTF-8 as \ooo. */
char *printable(const char *name);

/* Why something could not be done. */
struct problem {
	char text[1024];
	bool not_for_us;	/* Not broken, just not a file that can have a table. */
};

/* All return false. */
bool fail(struct problem *problem, const char *format, ...) PRINTF(2);
bool fail_errno(struct problem *problem, const char *doing);
bool decline(struct problem *problem, const char *why);

#endif
