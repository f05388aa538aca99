/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Memory for the program, which ends if there is none.  The table library uses none of this. */
#ifndef UTIL_ALLOCATE_H
#define UTIL_ALLOCATE_H

#include "util/vector.h"

/* Exit statuses.  The worst one wins. */
enum { EXIT_FINE, EXIT_FINDINGS, EXIT_TROUBLE };

void *allocated(void *pointer) __attribute__((returns_nonnull));
char *format_string(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Find KEY in a tree of tsearch(), or put a copy of its SIZE bytes there. */
void *find_or_copy(const void *key, size_t size, void **tree, int (*compare)(const void *, const void *));

/* Make room for N more items, and yield a pointer to the first. */
#define vector_extend(vector, n) ((__typeof__((vector)->items))allocated(vector_try_extend(vector, n)))
#define vector_add(vector) vector_extend(vector, 1)

#endif
