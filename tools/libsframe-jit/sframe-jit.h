/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Tell the kernel how to walk the stack through generated code.  See sframe-jit(3). */
#ifndef SFRAME_JIT_H
#define SFRAME_JIT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
	SFRAME_JIT_FROM_SP,
	SFRAME_JIT_FROM_FP,
	SFRAME_JIT_OUTERMOST	/* There is no caller. */
};

/* How to find the caller, from one instruction until the next row's.  The CFA is as in DWARF. */
struct sframe_jit_row {
	uint32_t offset;	/* Of that instruction, from the start of the code. */
	uint32_t cfa_base;	/* One of the above. */
	int32_t cfa_offset;
	int32_t ra_offset;	/* From the CFA to the return address, or 0 if that is in its register. */
	int32_t fp_offset;	/* The same for the caller's frame pointer. */
};

/* Does the kernel take tables?  If not, the other functions return 0 at once. */
int sframe_jit_is_enabled(void);

/*
 * These describe the SIZE bytes at CODE, in place of whatever described any of them.
 * They keep no pointer to their arguments, and return 0 or a negative errno.
 */
int sframe_jit_add_rows(const void *code, size_t size, const struct sframe_jit_row *rows, size_t nr_rows);
int sframe_jit_add_eh_frame(const void *code, size_t size, const void *eh_frame, size_t eh_frame_size);
int sframe_jit_add_code(const void *code, size_t size);

/* Forget each function that overlaps these bytes.  Call it before they are reused or unmapped. */
int sframe_jit_remove(const void *code, size_t size);

#ifdef __cplusplus
}
#endif

#endif
