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
};

/*
 * The ends are exclusive; only the last three members ever change.  A table in a
 * private mapping of a file is at @table_pos in @table_file, which that mapping
 * keeps alive.  @has_beneath says that the table is a stored one, and that the
 * text has one of its own too.
 */
struct sframe_range {
	unsigned long		text_start;
	unsigned long		text_end;
	unsigned long		table_start;
	unsigned long		table_end;
	unsigned long		bias;
	long long		table_pos;
	struct address_space	*table_file;
	enum sframe_table_state	state;
	_Bool			has_beneath;
};

#endif /* _LINUX_SFRAME_TYPES_H */
