/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the walker, the system call and mmap() know of lent tables.
 *
 * This file also builds in user space, which has none.
 */
#ifndef _SFRAME_LENDING_H
#define _SFRAME_LENDING_H

#include "state.h"

struct mm_struct;
struct sframe_loan;
struct sframe_text;

#ifdef CONFIG_SFRAME_LENDING

#include <linux/jump_label.h>

DECLARE_STATIC_KEY_FALSE(sframe_lending);

static __always_inline bool sframe_is_lending(void)
{
	return static_branch_unlikely(&sframe_lending);
}

/* A range that stands for lent text has no table in the task's memory. */
static __always_inline bool sframe_in_lent_range(const struct sframe_walk *walk)
{
	return !walk->range.table_end;
}

#else /* !CONFIG_SFRAME_LENDING */

static __always_inline bool sframe_is_lending(void)
{
	return false;
}

static __always_inline bool sframe_in_lent_range(const struct sframe_walk *walk)
{
	return false;
}

#endif /* CONFIG_SFRAME_LENDING */

/* borrow.c; call these only where one of the two above is true. */
bool sframe_enter_lent_range(struct sframe_walk *walk, unsigned long pc);
enum sframe_status sframe_look_up_lent(struct sframe_walk *walk, unsigned long pc,
				       struct sframe_rule *rule, enum sframe_status own_status);
bool sframe_look_up_lent_saves(struct sframe_walk *walk, unsigned long pc,
			       struct sframe_saves *saves);
bool sframe_describe_lent(struct sframe_walk *walk, unsigned long pc, struct sframe_text *text);

/* lent.c */
bool sframe_find_lent_text(unsigned long addr, struct sframe_lent_text *text);
const struct address_space *sframe_lent_file(unsigned long addr);

/*
 * Is the table of the range that @walk has entered a part of its file, for which another is
 * lent?  A lender has read all that the file says, and a rewritten program's table can be stale.
 */
static __always_inline bool sframe_is_overruled(const struct sframe_walk *walk, unsigned long pc)
{
	return sframe_is_lending() && walk->range.table_file &&
	       walk->range.table_file == sframe_lent_file(pc);
}

/* loans.c */
bool sframe_loan_holds(struct sframe_loan *loan);
void sframe_spoil_loans_if_writable(struct mm_struct *mm, unsigned long addr);

/* lender.c */
long sframe_lending_op(int op, unsigned long fd, unsigned long arg, unsigned long second_arg,
		       unsigned long flags);

#endif /* _SFRAME_LENDING_H */
