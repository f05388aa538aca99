// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * fork() shares a registry, and nobody changes a shared one.
 *
 * Whoever needs to takes a duplicate.  Its other threads can still be searching the
 * original, so that is then freed by RCU too.
 *
 * A large registry would make that dear for each child that loads a library.  A
 * change that concerns none of its entries therefore goes into a small registry,
 * which has the large one for its base.
 */
#include "registry.h"

/* A smaller registry is duplicated: it takes little, and spares each search a second tree. */
#define MIN_BASE	32

static void replace_registry(struct mm_struct *mm, struct sframe_registry *registry)
{
	struct sframe_registry *old = mm->sframe;

	/* Pairs with the acquire in sframe_current_registry(). */
	smp_store_release(&mm->sframe, registry);
	if (old)
		WRITE_ONCE(old->was_left, true);
	sframe_put_registry(old);
}

/* Leaves out those of @original's base. */
static bool dup_entries(struct sframe_registry *registry, struct sframe_registry *original)
{
	struct sframe_entry *entry = sframe_entry_of(rb_first(&original->by_text.tree[0]));

	for (; entry; entry = sframe_entry_after(entry)) {
		struct sframe_entry *duplicate = sframe_dup_entry(entry);

		if (!duplicate)
			return false;
		sframe_add_entry(registry, duplicate);
		cond_resched();
	}
	return true;
}

/* Give @mm a new registry with the same entries, of which it shares those of @base, if any. */
static int dup_registry(struct mm_struct *mm, struct sframe_registry *base)
{
	struct sframe_registry *registry = sframe_new_registry(), *original = mm->sframe;

	if (!registry)
		return -ENOMEM;
	if (base) {
		refcount_inc(&base->users);
		registry->base = base;
		registry->nr_live = base->nr_live;
	}

	if (original) {
		registry->is_awaited = READ_ONCE(original->is_awaited);
		if ((original->base && !base && !dup_entries(registry, original->base)) ||
		    (original != base && !dup_entries(registry, original))) {
			sframe_put_registry(registry);
			return -ENOMEM;
		}
	}
	replace_registry(mm, registry);
	return 0;
}

/* Only the address space's own fork() could share it again. */
static bool is_own(const struct sframe_registry *registry)
{
	if (!registry || refcount_read(&registry->users) > 1)
		return false;
	/* Pairs with sframe_put_registry(): whoever left has finished with it. */
	smp_acquire__after_ctrl_dep();
	return true;
}

/* Give @mm a registry in which it may change any entry. */
int sframe_own_registry(struct mm_struct *mm)
{
	return is_own(mm->sframe) && !mm->sframe->base ? 0 : dup_registry(mm, NULL);
}

static bool can_be_base(const struct sframe_registry *registry)
{
	return registry && registry->nr_live >= MIN_BASE && !registry->nr_suspended;
}

static bool has_entry_at(struct sframe_registry *registry, unsigned long start, unsigned long end)
{
	struct sframe_entry *entry = sframe_entry_from(registry, start);

	return (entry && entry->range.text_start < end) || sframe_first_table(registry, start, end);
}

/* The same, but only for the entries whose text or table overlaps @start to @end. */
int sframe_own_registry_at(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	struct sframe_registry *registry = mm->sframe;
	struct sframe_registry *base = registry ? registry->base : NULL;
	bool is_owned = is_own(registry);

	if (!base && !is_owned && can_be_base(registry))
		base = registry;
	if (base && has_entry_at(base, start, end))
		return dup_registry(mm, NULL);
	return is_owned ? 0 : dup_registry(mm, base);
}

/* For callers that cannot fail.  Stale ranges would invent frames, so none is better. */
bool sframe_own_or_drop_registry(struct mm_struct *mm)
{
	if (sframe_own_registry(mm))
		replace_registry(mm, NULL);
	return mm->sframe;
}

/* Both are write-locked. */
void sframe_dup_mm(struct mm_struct *mm, struct mm_struct *oldmm)
{
	mm->sframe = oldmm->sframe;
	if (mm->sframe)
		refcount_inc(&mm->sframe->users);
}

/* Tasks walk only their own stacks, so with no user left this one has no reader. */
void sframe_exit_mm(struct mm_struct *mm)
{
	sframe_put_registry(mm->sframe);
	mm->sframe = NULL;
}
