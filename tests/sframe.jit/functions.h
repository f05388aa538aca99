/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Generated functions that call their argument, from frames of any size that a guess cannot get past. */
#ifndef FUNCTIONS_H
#define FUNCTIONS_H

#include <sframe-jit.h>

#include "generated.h"

#define FUNCTION_ROOM 32

struct function {
	uint8_t *code;
	struct sframe_jit_row rows[4];
	size_t nr_rows;
};

/* EXTRA is from 0 to 5, and makes the frame so many times 16 bytes larger. */
struct function write_function(uint8_t *code, int extra);

/* Write an .eh_frame for COUNT functions, with a zero word at its end, and return its size. */
size_t write_eh_frame(uint8_t *out, const struct function *functions, size_t count);

/* This makes the walks that follow far quicker. */
void hold_tracepoints(void);

/* As walks_through() and walk_from(). */
bool is_walked(const uint8_t *code);
const struct walk *walk_function(const uint8_t *code);

/* Do walks through it stay right, until the cache serves every frame that has a rule? */
bool gets_cached(const uint8_t *code);

size_t count_generated_ranges(void);

#endif
