// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Have the tables copied that walks have missed.
 *
 * Reading a table in place is slow, and from disk impossible for a walk that may not wait.
 * But the tracer has not asked the task to wait for anything.  So a worker finds the file,
 * and copies the table for a later walk.  Each stage gives up freely, since that walk will
 * ask again.
 *
 * Any stage can itself be traced, and the walk for that event misses the same table.  So the
 * task takes no part, and a table that has just been asked for is not asked for again.
 */
#include <linux/file.h>
#include <linux/hash.h>
#include <linux/irq_work.h>
#include <linux/kthread.h>
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/workqueue.h>

#include "registry.h"
#include "stored.h"

/* A file system can keep a worker for ever, so neither one of those nor a user gets them all. */
#define NR_REQUESTS		64
#define MAX_FOR_FILE_SYSTEM	8
#define MAX_FOR_USER		24

/* For how long a process does not ask for a table again. */
#define PAUSE			(HZ / 10)
#define PAUSE_SLOT_BITS		8

/**
 * struct request - a walk cannot allocate, so it takes one of these
 * @task:  who has asked, with a reference until the file is found
 * @text:  an address that the table describes
 * @place: where the table is.  Its mapping is only compared.
 * @sb:    the file system of that; likewise
 * @user:  that of @task
 * @start: queues @work from any context
 * @work:  copies the table
 */
struct request {
	struct task_struct		*task;
	unsigned long			text;
	struct sframe_place		place;
	const struct super_block	*sb;
	kuid_t				user;
	struct irq_work			start;
	struct work_struct		work;
};

static struct request requests[NR_REQUESTS];
static DECLARE_BITMAP(taken, NR_REQUESTS);

/* In jiffies.  Tables that share a slot share its pause too, which only delays them. */
static unsigned long last_asked[1 << PAUSE_SLOT_BITS];

/* Return the stored table's file for the current task's @text, with a reference; or NULL. */
static struct sframe_stored *find_stored(unsigned long text, size_t *size)
{
	struct sframe_span span = {};
	struct sframe_entry *entry;

	guard(rcu)();
	entry = sframe_find_entry(text, false, &span);
	if (!entry || entry->kind != SFRAME_STORED || !atomic_inc_not_zero(&entry->stored->users))
		return NULL;
	*size = entry->range.table_end - entry->range.table_start;
	return entry->stored;
}

/* This puts @stored, which can be NULL. */
static void copy_stored(struct sframe_stored *stored, size_t size)
{
	struct file *file __free(fput) = stored ? sframe_open_stored(stored) : NULL;

	if (file)
		sframe_copy_table(file, 0, size);
	if (stored)
		sframe_put_stored(stored);
}

void sframe_wait_for_stored(unsigned long addr)
{
	size_t size = 0;
	struct sframe_stored *stored = find_stored(addr, &size);

	pagefault_enable();
	copy_stored(stored, size);
	pagefault_disable();
}

/* This waits for no lock of the process, which could keep a worker for ever too. */
static struct file *get_mapped_file(struct mm_struct *mm, const struct sframe_place *place)
{
	struct vm_area_struct *vma = lock_vma_under_rcu(mm, place->addr);
	struct file *file = NULL;

	if (!vma)
		return NULL;
	if (vma->vm_file && vma->vm_file->f_mapping == place->mapping)
		file = get_file(vma->vm_file);
	vma_end_read(vma);
	return file;
}

/* It lets go of the address space before it reads, so that the process can exit meanwhile. */
static void sframe_serve_request(struct work_struct *work)
{
	struct request *request = container_of(work, struct request, work);
	struct mm_struct *mm = get_task_mm(request->task);
	struct mem_cgroup *memcg = NULL, *old;
	struct sframe_stored *stored = NULL;
	size_t size = request->place.size;
	struct file *file = NULL;

	put_task_struct(request->task);
	if (mm) {
		kthread_use_mm(mm);
		if (request->place.is_mapped)
			file = get_mapped_file(mm, &request->place);
		else
			stored = find_stored(request->text, &size);
		kthread_unuse_mm(mm);
		memcg = get_mem_cgroup_from_mm(mm);
		mmput(mm);
	}

	old = set_active_memcg(memcg);
	copy_stored(stored, size);
	if (file) {
		sframe_copy_table(file, request->place.pos, size);
		fput(file);
	}
	set_active_memcg(old);
	mem_cgroup_put(memcg);
	clear_bit_unlock(request - requests, taken);
}

static void start_request(struct irq_work *start)
{
	queue_work(system_dfl_wq, &container_of(start, struct request, start)->work);
}

/* A request can be half filled in, which at worst lets one too many through. */
static bool is_needed_and_fair(const struct sframe_place *place, kuid_t user)
{
	unsigned int nr, for_file_system = 0, for_user = 0;

	for_each_set_bit(nr, taken, NR_REQUESTS) {
		const struct request *other = &requests[nr];

		/* See above. */
		if (data_race(other->place.mapping == place->mapping &&
			      other->place.pos == place->pos))
			return false;
		for_file_system += READ_ONCE(other->sb) == place->mapping->host->i_sb;
		for_user += data_race(uid_eq(other->user, user)); /* Likewise. */
	}
	return for_file_system < MAX_FOR_FILE_SYSTEM && for_user < MAX_FOR_USER;
}

/* Return false if the current process is to let @place be for now.  A race costs one request. */
static bool begin_pause(const struct sframe_place *place)
{
	u64 key = (unsigned long)place->mapping + place->pos + ((u64)current->tgid << 32);
	unsigned long *last = &last_asked[hash_64(key, PAUSE_SLOT_BITS)], now = jiffies;

	if (now - READ_ONCE(*last) < PAUSE)
		return false;
	WRITE_ONCE(*last, now);
	return true;
}

/* Under RCU, in any context: the current task's walk has no copy of the table for @text. */
void sframe_ask_for_copy(unsigned long text, const struct sframe_place *place)
{
	struct request *request;
	unsigned int nr;

	if ((current->flags & PF_EXITING) || !begin_pause(place) ||
	    !is_needed_and_fair(place, current_uid()))
		return;
	nr = find_first_zero_bit(taken, NR_REQUESTS);
	if (nr == NR_REQUESTS || test_and_set_bit_lock(nr, taken))
		return;

	request = &requests[nr];
	request->task = get_task_struct(current);
	request->text = text;
	request->place = *place;
	request->sb = place->mapping->host->i_sb;
	request->user = current_uid();
	irq_work_queue(&request->start);
}

static int __init sframe_requests_init(void)
{
	for (unsigned int nr = 0; nr < NR_REQUESTS; nr++) {
		init_irq_work(&requests[nr].start, start_request);
		INIT_WORK(&requests[nr].work, sframe_serve_request);
	}
	return 0;
}

/* Before there is a user task to walk. */
pure_initcall(sframe_requests_init);
