/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where code and its SFrame table lie.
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

/* Ends are exclusive. */
struct sframe_span {
	unsigned long	start;
	unsigned long	end;
};

/* What is registered.  @bias is added to the addresses that the table yields where it lies. */
struct sframe_range {
	unsigned long	text_start;
	unsigned long	text_end;
	unsigned long	table_start;
	unsigned long	table_end;
	unsigned long	bias;
};

/**
 * struct sframe_place - where a table can be read, while the kernel has no copy of it
 * @addr:      where it is in the task's memory, if it @is_mapped
 * @size:      its size
 * @mapping:   the file that has the same bytes, or NULL; good for one RCU reader
 * @pos:       where in that file
 * @is_mapped: a stored table is not
 */
struct sframe_place {
	unsigned long		addr;
	unsigned long		size;
	struct address_space	*mapping;
	long long		pos;
	_Bool			is_mapped;
};

static inline _Bool sframe_in_span(const struct sframe_span *span, unsigned long addr)
{
	return addr < span->end && addr >= span->start;
}

/*
 * Shrink @span around @addr, until all or none of it is between @start and @end.
 * Return whether all of it is.
 */
static inline _Bool sframe_narrow(struct sframe_span *span, unsigned long addr,
				  unsigned long start, unsigned long end)
{
	unsigned long low = addr < start ? 0 : addr < end ? start : end;
	unsigned long high = addr < start ? start : addr < end ? end : ~0UL;

	if (low > span->start)
		span->start = low;
	if (high < span->end)
		span->end = high;
	return addr >= start && addr < end;
}

#endif /* _LINUX_SFRAME_TYPES_H */
