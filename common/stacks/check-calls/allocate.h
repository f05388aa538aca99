/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Memory that lasts until the program ends. */
#ifndef ALLOCATE_H
#define ALLOCATE_H

#include <err.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

static inline void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		err(1, "calloc");
	return memory;
}

/* The element of a tree that equals @key; a copy of @key if there was none. */
static inline void *intern(void **tree, const void *key, size_t size,
			   int (*compare)(const void *, const void *))
{
	void **node = tfind(key, tree, compare);
	void *copy;

	if (node)
		return *node;
	copy = allocate(1, size);
	memcpy(copy, key, size);
	if (!tsearch(copy, tree, compare))
		err(1, "tsearch");
	return copy;
}

#endif
