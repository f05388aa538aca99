// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Bring in the tables that a walk has wished for.
 *
 * Reading a table through the process is slow, and from disk impossible for a walk that
 * may not wait.  But the tracer has not asked the task to wait for anything.  So a worker
 * finds the file, and reads and pins the table for a later walk.  Each stage gives up
 * freely, since that walk will ask again.
 *
 * Any stage can itself be traced, and the walk for that event has the same wish.  So the
 * task takes no part, and a table that has just been asked for is not asked for again.
 */
#include <linux/fadvise.h>
#include <linux/file.h>
#include <linux/hash.h>
#include <linux/irq_work.h>
#include <linux/kthread.h>
#include <linux/memcontrol.h>
#include <linux/pagemap.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/userfaultfd_k.h>
#include <linux/workqueue.h>

#include "internal.h"
#include "pinned.h"
#include "prefetch.h"

/* A file system can keep a worker for ever. */
#define MAX_READERS	64

/* A longer piece of advice is cut to the device's read-ahead window. */
#define READ_STEP	(VM_READAHEAD_PAGES * PAGE_SIZE)

/* For how long a process does not ask for a table again. */
#define PAUSE		(HZ / 10)
#define PAUSE_SLOT_BITS	8

/* A walk cannot allocate, so it leaves its wish here.  Setting @task claims the rest. */
struct mailbox {
	struct task_struct	*task;
	struct sframe_wish	wish;
	struct irq_work		work;
};

/* It lets go of the address space before it reads, so that the process can exit meanwhile. */
struct reader {
	struct work_struct	work;
	struct task_struct	*task;
	struct sframe_wanted	wanted;
	struct file		*file;
	struct address_space	*mapping;
	struct mem_cgroup	*memcg;
	loff_t			pos;
	loff_t			end;
};

static atomic_t nr_readers;

/* In jiffies.  Tables that share a slot share its pause too, which only delays them. */
static unsigned long last_asked[1 << PAUSE_SLOT_BITS];

static void read_from_disk(const struct reader *reader)
{
	struct mem_cgroup *old = set_active_memcg(reader->memcg);

	for (loff_t pos = reader->pos; pos < reader->end; pos += READ_STEP) {
		vfs_fadvise(reader->file, pos, min_t(loff_t, READ_STEP, reader->end - pos),
			    POSIX_FADV_WILLNEED);
		cond_resched();
	}
	set_active_memcg(old);

	for (pgoff_t index = reader->pos >> PAGE_SHIFT; index < PFN_UP(reader->end); index++) {
		struct folio *folio = filemap_get_folio(reader->mapping, index);

		if (IS_ERR(folio))
			break;
		folio_wait_locked(folio);
		folio_put(folio);
		cond_resched();
	}
}

/* A page that the task has made its own is not in the file. */
static bool is_in_file(struct vm_area_struct *vma)
{
	return vma && vma->vm_file && vma->vm_ops && vma->vm_ops->map_pages &&
	       !userfaultfd_armed(vma) && (vma->vm_flags & VM_READ) &&
	       (!vma->anon_vma || sframe_was_never_writable(vma));
}

static void find_mapped_table(struct reader *reader)
{
	const struct sframe_span *table = &reader->wanted.table;
	struct mm_struct *mm = current->mm;
	struct vm_area_struct *vma = lock_vma_under_rcu(mm, table->start);
	bool has_vma_lock = vma;

	if (!has_vma_lock) {
		if (!mmap_read_trylock(mm))
			return;
		vma = vma_lookup(mm, table->start);
	}
	if (is_in_file(vma)) {
		reader->file = get_file(vma->vm_file);
		reader->mapping = vma->vm_file->f_mapping;
		reader->pos = ((loff_t)vma->vm_pgoff << PAGE_SHIFT) + table->start - vma->vm_start;
		reader->end = reader->pos + min(table->end, vma->vm_end) - table->start;
	}
	if (has_vma_lock)
		vma_end_read(vma);
	else
		mmap_read_unlock(mm);
}

static void find_held_table(struct reader *reader)
{
	reader->file = sframe_get_held_file(reader->wanted.text);
	if (!reader->file)
		return;
	reader->mapping = sframe_mapped_inode(reader->file)->i_mapping;
	reader->pos = reader->wanted.table.start - STACKTRACE_HELD_TABLE;
	reader->end = reader->wanted.table.end - STACKTRACE_HELD_TABLE;
}

/* This waits for no lock of the process, which could keep a worker for ever too. */
static void find_table(struct reader *reader)
{
	struct mm_struct *mm = get_task_mm(reader->task);

	if (!mm)
		return;
	kthread_use_mm(mm);
	if (reader->wanted.table.start >= STACKTRACE_HELD_TABLE)
		find_held_table(reader);
	else
		find_mapped_table(reader);
	kthread_unuse_mm(mm);
	reader->memcg = get_mem_cgroup_from_mm(mm);
	mmput(mm);
}

static void sframe_read_table(struct work_struct *work)
{
	struct reader *reader = container_of(work, struct reader, work);

	find_table(reader);
	put_task_struct(reader->task);
	if (reader->file) {
		size_t size = reader->end - reader->pos;

		if (!sframe_pin_table(reader->mapping, reader->pos, size, false)) {
			read_from_disk(reader);
			sframe_pin_table(reader->mapping, reader->pos, size, true);
		}
		fput(reader->file);
	}
	mem_cgroup_put(reader->memcg);
	kfree(reader);
	atomic_dec(&nr_readers);
}

static void start_reader(struct task_struct *task, const struct sframe_wanted *wanted)
{
	struct reader *reader;

	if (!atomic_add_unless(&nr_readers, 1, MAX_READERS))
		return;
	reader = kzalloc_obj(*reader, GFP_NOWAIT);
	if (!reader) {
		atomic_dec(&nr_readers);
		return;
	}

	reader->task = get_task_struct(task);
	reader->wanted = *wanted;
	INIT_WORK(&reader->work, sframe_read_table);
	queue_work(system_dfl_wq, &reader->work);
}

static void pass_on_wish(struct irq_work *work)
{
	struct mailbox *mailbox = container_of(work, struct mailbox, work);

	for (unsigned int i = 0; i < mailbox->wish.nr; i++)
		start_reader(mailbox->task, &mailbox->wish.tables[i]);
	put_task_struct(mailbox->task);
	/* Pairs with the cmpxchg in sframe_prefetch(). */
	smp_store_release(&mailbox->task, NULL);
}

static DEFINE_PER_CPU(struct mailbox, mailbox) = { .work = IRQ_WORK_INIT(pass_on_wish) };

/* Return false if the current process is to let @wanted be for now.  A race costs one request. */
static bool begin_pause(const struct sframe_wanted *wanted)
{
	u64 key = hash_64(wanted->text, 32) + ((u64)current->tgid << 32);
	unsigned long *last = &last_asked[hash_64(key, PAUSE_SLOT_BITS)], now = jiffies;

	if (now - READ_ONCE(*last) < PAUSE)
		return false;
	WRITE_ONCE(*last, now);
	return true;
}

/* Ask for the tables that the current task's walk has wished for.  Safe in any context. */
void sframe_prefetch(const struct sframe_wish *wish)
{
	struct mailbox *own;

	guard(preempt)();
	own = this_cpu_ptr(&mailbox);
	if ((current->flags & PF_EXITING) || cmpxchg(&own->task, NULL, current))
		return;

	own->wish.nr = 0;
	for (unsigned int i = 0; i < wish->nr; i++)
		if (begin_pause(&wish->tables[i]))
			own->wish.tables[own->wish.nr++] = wish->tables[i];
	if (!own->wish.nr) {
		/* As in pass_on_wish(). */
		smp_store_release(&own->task, NULL);
		return;
	}
	get_task_struct(current);
	irq_work_queue(&own->work);
}
