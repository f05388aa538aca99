// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdio.h>
#include <string.h>

#include "check.h"
#include "functions.h"
#include "registry.h"
#include "stack.h"

#define ROW(...) (struct sframe_jit_row){ __VA_ARGS__ }

#if defined __x86_64__
enum { SP = 7, FP = 6, RA = 16 };

static void enlarge(struct function *function, int by)
{
	function->code[6] += by;
	function->code[12] += by;
	function->rows[0] = ROW(0, SFRAME_JIT_FROM_SP, 8, -8, 0);
	function->rows[1] = function->rows[3] = ROW(1, SFRAME_JIT_FROM_SP, 16, -8, -16);
	function->rows[2] = ROW(7, SFRAME_JIT_FROM_SP, 48 + by, -8, -16);
	function->rows[3].offset = 13;
	function->nr_rows = 4;
}
#elif defined __aarch64__
enum { SP = 31, FP = 29, RA = 30 };

static void enlarge(struct function *function, int by)
{
	uint32_t *words = (uint32_t *)function->code;

	words[0] -= by / 8 << 15;
	words[3] += by / 8 << 15;
	function->rows[0] = function->rows[2] = ROW(0, SFRAME_JIT_FROM_SP, 0, 0, 0);
	function->rows[1] = ROW(4, SFRAME_JIT_FROM_SP, 48 + by, -40 - by, -48 - by);
	function->rows[2].offset = 16;
	function->nr_rows = 3;
}
#else
enum { SP = 15, FP = 11, RA = 14 };

static void enlarge(struct function *function, int by)
{
	*(int16_t *)(function->code + 8) -= by;
	function->code[21] += by;
	function->rows[0] = function->rows[3] = ROW(0, SFRAME_JIT_FROM_SP, 160, 0, 0);
	function->rows[1] = ROW(6, SFRAME_JIT_FROM_SP, 160, -48, -72);
	function->rows[2] = ROW(10, SFRAME_JIT_FROM_SP, 160 + 192 + by, -48, -72);
	function->rows[3].offset = 24;
	function->nr_rows = 4;
}
#endif

struct function write_function(uint8_t *code, int extra)
{
	struct function function = { code };

	memcpy(code, (uint8_t[])NATIVE_FUNCTION, FUNCTION_SIZE);
	enlarge(&function, 16 * extra);
	__builtin___clear_cache((char *)code, (char *)code + FUNCTION_SIZE);
	return function;
}

#define PUT(at, type, ...) (at = mempcpy(at, (type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ })))

/* DW_CFA_offset_extended, or DW_CFA_same_value. */
static uint8_t *put_save(uint8_t *at, uint8_t reg, int offset)
{
	return offset ? PUT(at, uint8_t, 0x05, reg, offset / -8) : PUT(at, uint8_t, 0x08, reg);
}

static uint8_t *end_entry(uint8_t *start, uint8_t *at)
{
	while ((at - start) % 8)
		*at++ = 0;
	memcpy(start, &(uint32_t){ at - start - 4 }, sizeof(uint32_t));
	return at;
}

size_t write_eh_frame(uint8_t *out, const struct function *functions, size_t count)
{
	uint8_t *at = out;

	PUT(at, uint32_t, 0, 0);
	at = end_entry(out, PUT(at, uint8_t, 1, 0, 1, 0x78, RA));
	for (const struct function *function = functions; function < functions + count; function++) {
		uint8_t *start = at;

		PUT(at, uint32_t, 0, start + 4 - out);
		PUT(at, uint64_t, (uintptr_t)function->code, FUNCTION_SIZE);
		for (const struct sframe_jit_row *row = function->rows; row < function->rows + function->nr_rows; row++) {
			/* DW_CFA_advance_loc, and DW_CFA_def_cfa. */
			PUT(at, uint8_t, 0x40 + (row > function->rows ? row->offset - row[-1].offset : 0));
			PUT(at, uint8_t, 0x0c, SP, 0x80 | (row->cfa_offset & 0x7f), row->cfa_offset >> 7);
			at = put_save(put_save(at, RA, row->ra_offset), FP, row->fp_offset);
#ifdef __s390x__
			/* The CFA is not the caller's stack pointer, so libgcc has to find that in the frame. */
			at = put_save(at, SP, row->ra_offset ? row->ra_offset + 8 : 0);
#endif
		}
		at = end_entry(start, at);
	}
	return (uint8_t *)PUT(at, uint32_t, 0) - out;
}

/* The last close of a tracepoint takes the kernel a long time. */
void hold_tracepoints(void)
{
	open_walks(1, GETPPID);
}

bool is_walked(const uint8_t *code)
{
	return walks_through(&(struct generated){ (uint8_t *)code - FUNCTION_OFFSET }) && !kernel_walk.guesses;
}

const struct walk *walk_function(const uint8_t *code)
{
	return walk_from(&(struct generated){ (uint8_t *)code - FUNCTION_OFFSET });
}

bool gets_cached(const uint8_t *code)
{
	for (int tries = 0; tries < 200 && is_walked(code); tries++) {
		const struct walk *walk;

		/* is_walked() stops elsewhere, and two topmost frames can share one place in the cache. */
		walk_function(code);
		walk = walk_function(code);

		/* _start has no rule. */
		if (walk->cached >= walk->depth - 1)
			return true;
		usleep(1000);
	}
	return false;
}

size_t count_generated_ranges(void)
{
	FILE *ranges = fopen("/proc/self/sframe", "r");
	char line[1024];
	size_t count = 0;

	require(ranges);
	while (fgets(line, sizeof(line), ranges))
		count += !strpbrk(line, "/[");
	fclose(ranges);
	return count;
}
