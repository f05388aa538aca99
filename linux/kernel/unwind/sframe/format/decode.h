/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The SFrame decoder finds the rule for an address, and the step applies that to a frame.
 */
#ifndef _SFRAME_DECODE_H
#define _SFRAME_DECODE_H

#include <linux/sframe_rule.h>

#define SFRAME_HEADER_SIZE	28

/* Version 3 cannot count more rows for one function.  Bounds a look-up. */
#define SFRAME_MAX_ROWS		0xffff

enum sframe_status {
	SFRAME_OK,

	/* The header. */
	SFRAME_BAD_MAGIC,
	SFRAME_BAD_VERSION,
	SFRAME_BAD_ABI,
	SFRAME_BAD_FLAGS,
	SFRAME_UNSORTED,
	SFRAME_TRUNCATED,

	/* The header or a look-up: part of the table cannot be read now. */
	SFRAME_TABLE_FAULT,

	/* A look-up. */
	SFRAME_NO_ENTRY,
	SFRAME_BAD_ENTRY,
	SFRAME_OUTERMOST,
	SFRAME_SIGNAL_TRAMPOLINE,

	/* A step. */
	SFRAME_STACK_FAULT,
	SFRAME_REGISTER_LOST,
	SFRAME_BAD_FRAME,
};

/* Has a look-up found what the table says of the address? */
static inline bool sframe_is_answer(enum sframe_status status)
{
	return status == SFRAME_OK || status == SFRAME_OUTERMOST ||
	       status == SFRAME_SIGNAL_TRAMPOLINE;
}

/* The format's own identifiers. */
enum sframe_abi_id {
	SFRAME_ABI_AARCH64_BE	= 1,
	SFRAME_ABI_AARCH64_LE	= 2,
	SFRAME_ABI_AMD64	= 3,
	SFRAME_ABI_S390X	= 4,
};

#define SFRAME_NO_REG		0xffffffffU

/**
 * struct sframe_abi - what a table leaves to its ABI
 * @sp_reg:     DWARF number of the stack pointer
 * @fp_reg:     of the frame pointer
 * @ra_reg:     of the link register, or %SFRAME_NO_REG
 * @sp_bias:    how far the CFA lies above the caller's stack pointer
 * @cfa_scale:  the unit of a row's CFA offset, in bytes
 * @big_endian: the byte order of tables and stacks
 */
struct sframe_abi {
	u32	sp_reg;
	u32	fp_reg;
	u32	ra_reg;
	u8	sp_bias;
	u8	cfa_scale;
	bool	big_endian;
};

extern const struct sframe_abi sframe_abis[];

static inline const struct sframe_abi *sframe_abi(enum sframe_abi_id id)
{
	return &sframe_abis[id];
}

/*
 * A checked header.  The table is at @bytes, or if that is NULL, at @start in @memory.
 * @index, @rows, @changes and @first_page are offsets from there.  A paged table has
 * pages, and no functions.
 */
struct sframe_table {
	struct sframe_memory		*memory;
	const u8			*bytes;
	const struct sframe_abi		*abi;
	u64				start;
	u64				index;
	u64				rows;
	u64				changes;
	u64				first_page;
	u32				rows_size;
	u32				nr_functions;
	u32				nr_pages;
	u32				nr_changes;
	u8				change_size;
	u8				version;
	u8				flags;
	u8				auxiliary_size;
	s8				fixed_fp_offset;
	s8				fixed_ra_offset;
};

#define SFRAME_MAX_REGS		32
#define SFRAME_SAVE_LOST	(-0x8000)
#define SFRAME_SAVE_IN(reg)	(SFRAME_SAVE_LOST + 1 + (reg))

/*
 * Where a frame has its caller's registers: 0 if untouched, one of the values
 * above, or else so many words from the CFA.
 */
struct sframe_saves {
	s16	at[SFRAME_MAX_REGS];
};

/* The unsigned integer of @size bytes at @bytes: 1, 2, 4 or 8. */
static __always_inline u64 sframe_load(const struct sframe_abi *abi, const u8 *bytes,
				       unsigned int size)
{
	if (size == 1)
		return *bytes;
	if (size == 2)
		return abi->big_endian ? get_unaligned_be16(bytes) : get_unaligned_le16(bytes);
	if (size == 4)
		return abi->big_endian ? get_unaligned_be32(bytes) : get_unaligned_le32(bytes);
	return abi->big_endian ? get_unaligned_be64(bytes) : get_unaligned_le64(bytes);
}

/* A call that never returns can be a function's last instruction. */
static inline u64 sframe_lookup_pc(const struct sframe_frame *frame)
{
	return frame->interrupted ? frame->pc : frame->pc - 1;
}

/* What lies closer below the stack pointer is a dead frame, and no other stack. */
#define SFRAME_STACK_DISTANCE	256

static inline bool sframe_is_on_lower_stack(const struct sframe_frame *frame, u64 addr)
{
	return addr >= SFRAME_STACK_DISTANCE && addr < frame->sp &&
	       frame->sp - addr >= SFRAME_STACK_DISTANCE;
}

enum sframe_status sframe_open(struct sframe_table *table, struct sframe_memory *memory,
			       u64 start, u64 size);
enum sframe_status sframe_open_bytes(struct sframe_table *table, const u8 *bytes, u64 size);
enum sframe_status sframe_lookup(const struct sframe_table *table, u64 pc,
				 struct sframe_rule *rule);
bool sframe_lookup_saves(const struct sframe_table *table, u64 pc, struct sframe_saves *saves);
enum sframe_status sframe_step(const struct sframe_abi *abi, struct sframe_memory *stack,
			       const struct sframe_rule *rule, struct sframe_frame *frame);

#endif /* _SFRAME_DECODE_H */
