/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A registration of an SFrame table.  This file also builds in user space.
 */
#ifndef _LINUX_SFRAME_TYPES_H
#define _LINUX_SFRAME_TYPES_H

/* What the latest look at a table's header found. */
enum sframe_table_state {
	SFRAME_TABLE_UNREAD,
	SFRAME_TABLE_OK,
	SFRAME_TABLE_BAD,
	SFRAME_TABLE_LENT,
};

/*
 * The ends are exclusive, and the addresses and the bias never change.  @has_beneath
 * says that the table is a stored one, and that the text has one of its own too.  A table
 * that @is_held is in @table_file alone, and its addresses are no user's.
 */
struct sframe_range {
	unsigned long		text_start;
	unsigned long		text_end;
	unsigned long		table_start;
	unsigned long		table_end;
	unsigned long		bias;
	/* Where the table is, if in a private mapping of a file, which keeps that alive. */
	union {
		long long		table_pos;
		unsigned long long	serial;	/* Names the registration, if @is_generated. */
	};
	struct address_space	*table_file;
	enum sframe_table_state	state;
	_Bool			has_beneath;
	_Bool			is_generated;
	_Bool			is_held;
};

struct sframe_span {
	unsigned long	start;
	unsigned long	end;
};

static inline _Bool sframe_in_span(const struct sframe_span *span, unsigned long addr)
{
	return addr < span->end && addr >= span->start;
}

static inline _Bool sframe_in_table(const struct sframe_range *range, unsigned long addr)
{
	return range && addr >= range->table_start && addr < range->table_end;
}

#endif /* _LINUX_SFRAME_TYPES_H */
