/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The store's hash, of any bytes. */
#ifndef UTIL_HASH_H
#define UTIL_HASH_H

#include "dl-sframe-format.h"

/* For tables in memory: the top bits of a product with it depend on all the bits of a key. */
#define HASH_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		hash = sframe_hash(hash, ((const unsigned char *)bytes)[i]);
	return hash;
}

#endif
