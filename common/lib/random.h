/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Random numbers of our own, so that a seed means the same everywhere. */
#ifndef RANDOM_H
#define RANDOM_H

#include <stdint.h>

#include "check.h"

static __thread uint64_t random_state;

static inline uint32_t random_word(void)
{
	random_state = random_state * 6364136223846793005 + 1442695040888963407;
	return random_state >> 32;
}

static inline uint32_t below(uint32_t limit)
{
	return random_word() % limit;
}

#define PICK(array) (array)[below(ARRAY_SIZE(array))]

#endif
