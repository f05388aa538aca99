// SPDX-License-Identifier: GPL-3.0-or-later
/* The functions of <sframe-jit.h>. */
#include <errno.h>
#include <sys/stacktrace.h>

#include "describe.h"
#include "directory.h"
#include "excerpt.h"

#pragma GCC visibility push(default)
#include "sframe-jit.h"
#pragma GCC visibility pop

static bool is_enabled;

static __attribute__((constructor)) void look_for_kernel(void)
{
	int saved_errno = errno;

	is_enabled = getauxval(AT_STACKTRACE_SETUP);
	errno = saved_errno;
}

int sframe_jit_is_enabled(void)
{
	return is_enabled;
}

static bool is_range(const struct code *code)
{
	return code->addr && code->size && code->addr + code->size > code->addr;
}

static bool can_be_described(const struct code *code)
{
	return is_range(code) && code->size <= UINT32_MAX;
}

static bool is_valid_row(const struct sframe_jit_row *row, u64 end)
{
	const struct sframe_abi *abi = native_object.abi;

	if (row->offset >= end || row->cfa_base >= SFRAME_JIT_OUTERMOST)
		return row->offset < end && row->cfa_base == SFRAME_JIT_OUTERMOST;
	return (row->ra_offset || abi->ra_reg != SFRAME_NO_REG) && !(row->cfa_offset % abi->cfa_scale) &&
	       (s64)row->cfa_offset - abi->sp_bias >= INT32_MIN;
}

static bool add_row(struct function *function, const struct code *code, const struct sframe_jit_row *row, u64 end)
{
	const struct sframe_abi *abi = native_object.abi;
	const struct sframe_rule rule = {
		.cfa = { SFRAME_FROM_REG, row->cfa_base == SFRAME_JIT_FROM_FP ? abi->fp_reg : abi->sp_reg,
			 row->cfa_offset, false },
		.ra = sframe_saved_at(row->ra_offset), .fp = sframe_saved_at(row->fp_offset),
	};

	if (!is_valid_row(row, end) || end > code->size)
		return false;
	add_span(function, code->addr + row->offset, code->addr + end,
		 row->cfa_base == SFRAME_JIT_OUTERMOST ? SPAN_OUTERMOST : SPAN_RULE, &rule);
	return true;
}

int sframe_jit_add_rows(const void *start, size_t size, const struct sframe_jit_row *rows, size_t nr_rows)
{
	const struct code code = code_in_place(start, size);
	struct pieces pieces = { 0 };
	struct function function = { 0 };
	bool is_valid;

	if (!is_enabled)
		return 0;
	is_valid = can_be_described(&code) && nr_rows;
	for (size_t i = 0; is_valid && i < nr_rows; i++)
		is_valid = add_row(&function, &code, &rows[i], i + 1 < nr_rows ? rows[i + 1].offset : size);
	if (is_valid)
		add_piece(&pieces, &function);
	free(function.spans.items);
	return is_valid ? replace_pieces(range_of(&code), &pieces) : -EINVAL;
}

static int add_pieces(const struct code *code, const struct pieces *pieces)
{
	return replace_pieces(range_of(code), pieces) ?: pieces->first ? 0 : -ENODATA;
}

int sframe_jit_add_eh_frame(const void *start, size_t size, const void *eh_frame, size_t eh_frame_size)
{
	const struct code code = code_in_place(start, size);
	struct pieces pieces = { 0 };
	struct eh_frame frames;

	if (!is_enabled)
		return 0;
	if (!can_be_described(&code) || !eh_frame || eh_frame_size > UINT32_MAX)
		return -EINVAL;

	pieces.error = read_frames(&frames, eh_frame, eh_frame_size, range_of(&code));
	for (size_t i = 0; !pieces.error && i < frames.fdes.count; i++)
		describe_fde(&pieces, &frames, &frames.fdes.items[i]);
	free_frames(&frames);
	return pieces.error == -EINVAL ? -EINVAL : add_pieces(&code, &pieces);
}

int sframe_jit_add_code(const void *start, size_t size)
{
	const struct code code = code_in_place(start, size);
	struct pieces pieces = { 0 };

	if (!is_enabled)
		return 0;
	if (!can_be_described(&code))
		return -EINVAL;
	describe_instructions(&pieces, &code);
	return add_pieces(&code, &pieces);
}

int sframe_jit_remove(const void *start, size_t size)
{
	const struct code code = code_in_place(start, size);

	if (!is_enabled)
		return 0;
	if (!is_range(&code))
		return -EINVAL;
	remove_pieces(range_of(&code));
	return 0;
}
