/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the walker asks about the task, besides its memory and its ranges.
 */
#ifndef _SFRAME_TASK_H
#define _SFRAME_TASK_H

#include <linux/sframe_access.h>

/**
 * struct sframe_code - an executable mapping
 * @start:        its first address
 * @end:          its end
 * @is_generated: it is anonymous or shared, as a JIT compiler's is
 */
struct sframe_code {
	unsigned long	start;
	unsigned long	end;
	bool		is_generated;
};

bool sframe_find_code(unsigned long addr, struct sframe_code *code);
unsigned long sframe_entry_point(void);
unsigned long sframe_unprobed_pc(unsigned long pc, unsigned long sp);

#endif /* _SFRAME_TASK_H */
