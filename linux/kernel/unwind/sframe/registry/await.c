// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A JIT compiler that would rather not make tables for nobody can wait for a walk.
 */
#include <linux/irq_work.h>
#include <linux/wait.h>

#include "registry.h"

atomic_t sframe_nr_awaiting __read_mostly;
static DECLARE_WAIT_QUEUE_HEAD(awaiting);

static void wake_awaiting(struct irq_work *work)
{
	wake_up_interruptible_all(&awaiting);
}

static DEFINE_IRQ_WORK(wake_work, wake_awaiting);

/* Relatives can share a registry, and then a walk of one wakes the others too.  Safe in NMI. */
void sframe_announce_walk(void)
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
	int err;

	scoped_class(sframe_write_lock, mm, current->mm) {
		err = mm ? sframe_own_registry(mm) : -EINTR;
		if (err)
			return err;
		WRITE_ONCE(mm->sframe->is_awaited, true);
	}

	atomic_inc(&sframe_nr_awaiting);
	err = wait_event_freezable(awaiting, !is_awaited());
	atomic_dec(&sframe_nr_awaiting);
	return err;
}
