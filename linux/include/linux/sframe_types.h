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

/* The ends are exclusive; only @state ever changes. */
struct sframe_range {
	unsigned long		text_start;
	unsigned long		text_end;
	unsigned long		table_start;
	unsigned long		table_end;
	unsigned long		bias;
	enum sframe_table_state	state;
};

#endif /* _LINUX_SFRAME_TYPES_H */
