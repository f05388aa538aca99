// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The limit on the memory of loans, and each user's share of it.
 *
 * Any user can make a lender begin a loan, just by mapping a file.  So the loans for one
 * user's processes can take only half of the memory, and half of a lender's loans.  Root
 * has no share, and only the whole limit applies.
 */
#include <linux/jiffies.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "../registered.h"
#include "loans.h"

/* For the loan itself, its table's description, and the inode that it keeps in memory. */
#define LOAN_SIZE	SZ_2K

/* A user who is refused again and again must not keep the lender searching. */
#define SEARCH_PAUSE	(HZ / 10)

/**
 * struct sframe_share - what the loans of all lenders have taken for one user
 * @weight:    the sum of their weights
 * @last_busy: when a search last found all of them in use, in jiffies
 */
struct sframe_share {
	atomic_long_t	weight;
	unsigned long	last_busy;
};

static atomic_long_t total_size;
static DEFINE_XARRAY(shares);

/* Return NULL for root, or an error pointer. */
struct sframe_share *sframe_share_of(kuid_t user)
{
	struct sframe_share *share = xa_load(&shares, __kuid_val(user)), *old;

	if (share || uid_eq(user, GLOBAL_ROOT_UID))
		return share;
	share = kzalloc_obj(*share, GFP_KERNEL);
	if (!share)
		return ERR_PTR(-ENOMEM);
	share->last_busy = jiffies - SEARCH_PAUSE;

	old = xa_cmpxchg(&shares, __kuid_val(user), NULL, share, GFP_KERNEL);
	if (!old)
		return share;
	kfree(share);
	return xa_is_err(old) ? ERR_PTR(xa_err(old)) : old;
}

static unsigned long limit(void)
{
	return (unsigned long)READ_ONCE(sysctl_stacktrace_setup_lent_kb) * SZ_1K;
}

/* For a loan without its table.  It weighs as much as its part of the number of loans. */
struct sframe_charge sframe_loan_charge(struct sframe_share *share)
{
	return (struct sframe_charge){
		share, LOAN_SIZE, max_t(size_t, LOAN_SIZE, limit() / SFRAME_MAX_LOANS)
	};
}

static bool try_add(atomic_long_t *sum, size_t more, unsigned long most)
{
	if (atomic_long_add_return(more, sum) <= most)
		return true;
	atomic_long_sub(more, sum);
	return false;
}

/* Return 0, -EDQUOT if the share has no room, -ENOSPC if the whole has none, or -E2BIG if ever. */
int sframe_try_charge(const struct sframe_charge *charge)
{
	struct sframe_share *share = charge->share;
	unsigned long most = limit();

	if (charge->size > most)
		return -E2BIG;
	if (share && !try_add(&share->weight, charge->weight, most / 2))
		return -EDQUOT;
	if (try_add(&total_size, charge->size, most))
		return 0;
	if (share)
		atomic_long_sub(charge->weight, &share->weight);
	return -ENOSPC;
}

void sframe_uncharge(const struct sframe_charge *charge)
{
	atomic_long_sub(charge->size, &total_size);
	if (charge->share)
		atomic_long_sub(charge->weight, &charge->share->weight);
}

bool sframe_may_have_idle_loans(const struct sframe_share *share)
{
	return jiffies - READ_ONCE(share->last_busy) >= SEARCH_PAUSE;
}

void sframe_note_no_idle_loans(struct sframe_share *share)
{
	WRITE_ONCE(share->last_busy, jiffies);
}

#ifdef MODULE
/* Only now is any share freed.  Call this once there can be no more lenders. */
void sframe_free_shares(void)
{
	struct sframe_share *share;
	unsigned long user;

	xa_for_each(&shares, user, share)
		kfree(share);
	xa_destroy(&shares);
}
#endif
