// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Give each CPU a rule cache, for as long as it walks user stacks.
 *
 * Not every tracer announces itself, and a walk cannot allocate.  So a CPU's
 * first walk asks for its cache, and does without.
 *
 * Locking: a CPU uses only its own cache, with preemption disabled, which also
 * keeps it from being freed.  An interrupt that finds it busy does without.
 */
#include <linux/irq_work.h>
#include <linux/percpu.h>
#include <linux/sched.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#include "../tables/files.h"
#include "cache.h"

/* A cache goes after it has been unused for between one and two of these. */
#define IDLE_PERIOD	(5 * HZ)

/**
 * struct cpu_cache - a CPU's cache
 * @cache:  NULL while it has none; only @work changes this
 * @busy:   a walk is using it
 * @wanted: a walk has asked for it since @work last ran
 * @tended: @work is going to run
 * @node:   where to allocate
 * @start:  queues @work from any context
 * @work:   allocates the cache, and frees it
 */
struct cpu_cache {
	struct sframe_cache __rcu	*cache;
	bool				busy;
	bool				wanted;
	bool				tended;
	int				node;
	struct irq_work			start;
	struct delayed_work		work;
};

static DEFINE_PER_CPU(struct cpu_cache, cpu_cache);

static void sframe_tend_cache(struct work_struct *work)
{
	struct cpu_cache *cpu = container_of(work, struct cpu_cache, work.work);
	struct sframe_cache *cache = rcu_dereference_protected(cpu->cache, true);

	if (!READ_ONCE(cpu->wanted)) {
		RCU_INIT_POINTER(cpu->cache, NULL);
		WRITE_ONCE(cpu->tended, false);
		kvfree_rcu_mightsleep(cache);
		return;
	}

	WRITE_ONCE(cpu->wanted, false);
	if (!cache)
		rcu_assign_pointer(cpu->cache, vzalloc_node(sizeof(*cache), cpu->node));
	queue_delayed_work(system_dfl_wq, &cpu->work, IDLE_PERIOD);
}

static void start_tending(struct irq_work *start)
{
	queue_delayed_work(system_dfl_wq, &container_of(start, struct cpu_cache, start)->work, 0);
}

/* A file can be written under a running process, and a memfd's writes are not reported. */
static noinline bool has_stale_loan(const struct sframe_cached_process *process)
{
	for (const struct sframe_cached_region *at = process->regions; at < process->end; at++)
		if ((at->loan && !sframe_is_unchanged(at->loan, at->loan->mapping->host)) ||
		    (at->is_watched && at->generation != READ_ONCE(sframe_page_generation)))
			return true;
	return false;
}

static void enter_process(struct sframe_cache *cache)
{
	struct sframe_cached_process *process;

	process = &cache->processes[(unsigned int)current->tgid % SFRAME_CACHED_PROCESSES];
	cache->process = process;
	if (!sframe_is_stamp_valid(&process->stamp) ||
	    (static_branch_unlikely(&sframe_lending) && has_stale_loan(process)))
		sframe_forget_regions(process);
}

/* Take this CPU's cache, until sframe_put_cache(), or return NULL.  Safe in NMI. */
struct sframe_cache *sframe_get_cache(void)
{
	struct cpu_cache *cpu = get_cpu_ptr(&cpu_cache);
	struct sframe_cache *cache = rcu_dereference_sched(cpu->cache);

	WRITE_ONCE(cpu->wanted, true);
	if (likely(cache && !cpu->busy)) {
		cpu->busy = true;
		barrier();
		enter_process(cache);
		return cache;
	}

	if (!READ_ONCE(cpu->tended)) {
		WRITE_ONCE(cpu->tended, true);
		irq_work_queue(&cpu->start);
	}
	put_cpu_ptr(&cpu_cache);
	return NULL;
}

void sframe_put_cache(void)
{
	barrier();
	__this_cpu_write(cpu_cache.busy, false);
	put_cpu_ptr(&cpu_cache);
}

int __init sframe_init_caches(void)
{
	int nr;

	for_each_possible_cpu(nr) {
		struct cpu_cache *cpu = per_cpu_ptr(&cpu_cache, nr);

		cpu->node = cpu_to_node(nr);
		init_irq_work(&cpu->start, start_tending);
		INIT_DELAYED_WORK(&cpu->work, sframe_tend_cache);
	}
	return 0;
}

#ifdef MODULE
/* Call this once there can be no more walks. */
void sframe_free_caches(void)
{
	int nr;

	for_each_possible_cpu(nr) {
		struct cpu_cache *cpu = per_cpu_ptr(&cpu_cache, nr);

		irq_work_sync(&cpu->start);
		cancel_delayed_work_sync(&cpu->work);
		vfree(rcu_dereference_protected(cpu->cache, true));
	}
}
#else
/* Before there is a user task to walk. */
pure_initcall(sframe_init_caches);
#endif
