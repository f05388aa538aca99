// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What is particular to the tables of JIT compilers.
 *
 * Such a table lies in ordinary memory, so only the process can say that it will
 * not change.  It adds a function by registering a new table in place of an old
 * one, and may then reuse the old one's memory while another thread's walk still
 * reads it.  So each registration has a serial number, which a walk checks after
 * it has read a rule.
 *
 * A compiler that would rather not make tables for nobody can wait for a walk.
 */
#include <linux/irq_work.h>
#include <linux/wait.h>

#include "generated.h"
#include "generation.h"
#include "registry.h"

atomic_t sframe_nr_awaiting __read_mostly;
static DECLARE_WAIT_QUEUE_HEAD(awaiting);

void sframe_mark_generated(struct sframe_range *range)
{
	range->is_generated = true;
	range->serial = sframe_new_generation();
	range->table_file = NULL;
}

/*
 * Add @new, and only then remove the generated entries that it overlaps, so that
 * code which both describe has a rule at any moment.  With @extends, the rules
 * that were cached from those still hold.
 */
void sframe_supplant(struct mm_struct *mm, struct sframe_entry *new, bool extends)
{
	struct sframe_registry *registry = mm->sframe;
	struct sframe_entry *entry = sframe_entry_from(registry, new->range.text_start), *next;

	sframe_add_entry(registry, new);
	for (; entry && entry->range.text_start < new->range.text_end; entry = next) {
		next = sframe_next_entry(registry, entry);
		if (entry == new || !entry->range.is_generated)
			continue;
		if (extends)
			sframe_retire_entry(registry, entry);
		else
			sframe_remove_entry(registry, entry);
		cond_resched();
	}
}

static void wake_awaiting(struct irq_work *work)
{
	wake_up_interruptible_all(&awaiting);
}

static DEFINE_IRQ_WORK(wake_work, wake_awaiting);

/* Relatives can share a registry, and then a walk of one wakes the others too. */
void __sframe_announce_walk(void)
{
	struct sframe_registry *registry;

	guard(rcu)();
	registry = sframe_current_registry();
	if (registry && READ_ONCE(registry->is_awaited)) {
		WRITE_ONCE(registry->is_awaited, false);
		irq_work_queue(&wake_work);
	}
}

static bool is_awaited(void)
{
	struct sframe_registry *registry;

	guard(rcu)();
	registry = sframe_current_registry();
	return registry && READ_ONCE(registry->is_awaited);
}

int sframe_await_walk(void)
{
	struct mm_struct *mm = current->mm;
	int err;

	if (mmap_write_lock_killable(mm))
		return -EINTR;
	err = sframe_own_registry(mm);
	if (!err)
		WRITE_ONCE(mm->sframe->is_awaited, true);
	mmap_write_unlock(mm);
	if (err)
		return err;

	atomic_inc(&sframe_nr_awaiting);
	err = wait_event_freezable(awaiting, !is_awaited());
	atomic_dec(&sframe_nr_awaiting);
	return err;
}
