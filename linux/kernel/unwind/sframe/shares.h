/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The limit on the memory of loans, and each user's share of it.  See shares.c.
 */
#ifndef _SFRAME_SHARES_H
#define _SFRAME_SHARES_H

#include <linux/types.h>
#include <linux/uidgid.h>

/* For each lender.  It bounds the search for a file's table, which can run in NMI. */
#define SFRAME_MAX_LOANS	65536

struct sframe_share;
struct task_struct;

/* What a loan or a table has taken: @size of the limit, and @weight of @share unless NULL. */
struct sframe_charge {
	struct sframe_share	*share;
	size_t			size;
	size_t			weight;
};

extern int sysctl_stacktrace_setup_lent_kb;

kuid_t sframe_user_of(struct task_struct *task);
struct sframe_share *sframe_share_of(kuid_t user);
struct sframe_charge sframe_loan_charge(struct sframe_share *share);
int sframe_try_charge(const struct sframe_charge *charge);
void sframe_uncharge(const struct sframe_charge *charge);

bool sframe_may_have_idle_loans(const struct sframe_share *share);
void sframe_note_no_idle_loans(struct sframe_share *share);

#endif /* _SFRAME_SHARES_H */
