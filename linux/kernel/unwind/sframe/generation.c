// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * For how long, and for whom, a rule that was read from a table holds.
 *
 * A generation names one state of a registry, and rules are cached under it.
 */
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/siphash.h>

#include "generation.h"
#include "registry.h"

#define CHANGEABLE_FLAGS	(VM_WRITE | VM_MAYSHARE | VM_IO | VM_PFNMAP)

atomic64_t sframe_texts_epoch __read_mostly;

static atomic64_t last_generation;
static siphash_key_t private_key __ro_after_init;

u64 sframe_new_generation(void)
{
	return atomic64_inc_return(&last_generation);
}

/* A name for one case of @generation, which nobody can make collide with another. */
u64 sframe_derive_generation(u64 generation, u64 first, u64 second)
{
	return siphash_3u64(generation, first, second, &private_key) | BIT_ULL(63);
}

/* No generation is used twice, so the rules that were cached under the old one are dead. */
void sframe_next_generation(struct sframe_registry *registry)
{
	/* Pairs with the acquire in sframe_generation(). */
	smp_store_release(&registry->generation, sframe_new_generation());
}

/* From now on, this process neither gives rules to its relatives nor takes any. */
void sframe_keep_rules_private(void)
{
	struct sframe_registry *registry;

	guard(rcu)();
	registry = sframe_current_registry();
	if (registry)
		WRITE_ONCE(registry->is_private, true);
}

/* The name that the process's rules are cached under, or 0.  Safe in any context. */
u64 sframe_generation(bool *is_private)
{
	struct sframe_registry *registry;
	u64 generation;

	guard(rcu)();
	registry = sframe_current_registry();
	*is_private = registry && READ_ONCE(registry->is_private);
	if (!registry)
		return 0;

	/* Pairs with the release in sframe_next_generation(). */
	generation = smp_load_acquire(&registry->generation);
	if (likely(!*is_private))
		return generation;
	return sframe_derive_generation(generation, current->tgid,
					current->group_leader->start_time);
}

/* This moves with any change to the mappings or the registry, and is odd during one. */
unsigned int sframe_mappings_count(void)
{
	unsigned int seq;

	return mmap_lock_speculate_try_begin(current->mm, &seq) ? seq : 1;
}

static bool holds_constant_table(const struct vm_area_struct *vma, const struct sframe_range *range)
{
	return range->table_end <= vma->vm_end && !(vma->vm_flags & CHANGEABLE_FLAGS);
}

/*
 * What has the table held since the count was @mappings?  Any write to a private
 * mapping, even through ptrace, gives it an anon_vma, which only a change to the
 * mappings takes away.  A breakpoint does so too, where text and table share one.
 */
enum sframe_constancy sframe_table_constancy(const struct sframe_range *range,
					     unsigned int mappings)
{
	enum sframe_constancy constancy;
	struct vm_area_struct *vma;

	if (range->is_generated)
		return sframe_is_current(range, range->text_start) ? SFRAME_OWN_COPY :
								     SFRAME_CHANGEABLE;
	if (range->is_held)
		return mappings % 2 || sframe_mappings_count() != mappings ? SFRAME_CHANGEABLE :
									     SFRAME_FILE_BYTES;

	/* The table was read first, and its mapping is judged afterwards. */
	smp_rmb();
	guard(rcu)();
	vma = mappings % 2 ? NULL : vma_lookup(current->mm, range->table_start);
	/* A change that races with these reads fails the retry. */
	if (!vma || !data_race(holds_constant_table(vma, range)))
		return SFRAME_CHANGEABLE;
	if (!READ_ONCE(vma->anon_vma))
		constancy = SFRAME_FILE_BYTES;
	else if (data_race(sframe_was_never_writable(vma))) /* Likewise. */
		constancy = SFRAME_OWN_COPY;
	else
		return SFRAME_CHANGEABLE;
	return mmap_lock_speculate_retry(current->mm, mappings) ? SFRAME_CHANGEABLE : constancy;
}

/*
 * Has the process left the table in its file's mapping alone?  If a race gives the
 * wrong answer, the process gets its file's rules, and nobody else is concerned.
 */
bool sframe_table_is_as_in_file(const struct sframe_range *range)
{
	struct vm_area_struct *vma;

	guard(rcu)();
	vma = vma_lookup(current->mm, range->table_start);
	/* See above. */
	return vma && data_race(holds_constant_table(vma, range) && !vma->anon_vma);
}

/* Call this before looking at the mappings. */
void sframe_take_stamp(struct sframe_stamp *stamp)
{
	*stamp = (struct sframe_stamp){
		.birth		= current->group_leader->start_time,
		.exec_id	= current->self_exec_id,
		.tgid		= current->tgid,
		.mappings	= sframe_mappings_count(),
	};
}

/* Is this the process that took @stamp, with the same mappings? */
bool sframe_stamp_holds(const struct sframe_stamp *stamp)
{
	return stamp->mappings == sframe_mappings_count() && !(stamp->mappings % 2) &&
	       stamp->tgid == current->tgid && stamp->exec_id == current->self_exec_id &&
	       stamp->birth == current->group_leader->start_time;
}

/* Make each CPU describe its texts anew, from its next RCU reader on. */
void sframe_forget_texts(void)
{
	atomic64_inc_return_release(&sframe_texts_epoch);
}

static int __init sframe_generation_init(void)
{
	get_random_bytes(&private_key, sizeof(private_key));
	return 0;
}

/* Before there is a user task to walk. */
pure_initcall(sframe_generation_init);
