// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Bring in the tables that a walk has wished for.
 *
 * Reading a table through the process is slow, and from disk impossible for a walk that
 * may not wait.  But the tracer has not asked the task to wait for anything.  So on its
 * way back to user space the task only names the file, and a worker reads and pins the
 * table for a later walk.  Each stage gives up freely, since that walk will ask again.
 */
#include <linux/fadvise.h>
#include <linux/file.h>
#include <linux/irq_work.h>
#include <linux/memcontrol.h>
#include <linux/pagemap.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/task_work.h>
#include <linux/userfaultfd_k.h>
#include <linux/workqueue.h>

#include "internal.h"
#include "pinned.h"
#include "prefetch.h"

/* A file system can keep a worker for ever. */
#define MAX_READERS	64

/* A longer piece of advice is cut to the device's read-ahead window. */
#define READ_STEP	(VM_READAHEAD_PAGES * PAGE_SIZE)

/* A walk cannot allocate, so it leaves its wish here.  Setting @task claims the rest. */
struct mailbox {
	struct task_struct	*task;
	struct sframe_wish	wish;
	struct irq_work		work;
};

struct errand {
	struct callback_head	work;
	struct sframe_wish	wish;
};

/* It holds no address space, so that the process can exit meanwhile. */
struct reader {
	struct work_struct	work;
	struct file		*file;
	struct address_space	*mapping;
	struct mem_cgroup	*memcg;
	loff_t			pos;
	loff_t			end;
};

static atomic_t nr_readers;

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

static void sframe_read_table(struct work_struct *work)
{
	struct reader *reader = container_of(work, struct reader, work);
	size_t size = reader->end - reader->pos;

	if (!sframe_pin_table(reader->mapping, reader->pos, size, false)) {
		read_from_disk(reader);
		sframe_pin_table(reader->mapping, reader->pos, size, true);
	}
	mem_cgroup_put(reader->memcg);
	fput(reader->file);
	kfree(reader);
	atomic_dec(&nr_readers);
}

static void start_reading(struct file *file, struct address_space *mapping, loff_t pos, size_t size)
{
	struct reader *reader;

	if (!atomic_add_unless(&nr_readers, 1, MAX_READERS))
		return;
	reader = kmalloc_obj(*reader, GFP_NOWAIT);
	if (!reader) {
		atomic_dec(&nr_readers);
		return;
	}

	reader->file = get_file(file);
	reader->mapping = mapping;
	reader->memcg = get_mem_cgroup_from_mm(current->mm);
	reader->pos = pos;
	reader->end = pos + size;
	INIT_WORK(&reader->work, sframe_read_table);
	queue_work(system_dfl_wq, &reader->work);
}

/* A page that the task has made its own is not in the file. */
static bool is_in_file(struct vm_area_struct *vma)
{
	return vma && vma->vm_file && vma->vm_ops && vma->vm_ops->map_pages &&
	       !userfaultfd_armed(vma) && (vma->vm_flags & VM_READ) &&
	       (!vma->anon_vma || sframe_was_never_writable(vma));
}

/* Waits for no lock. */
static void ask_for_mapped(const struct sframe_span *table)
{
	struct mm_struct *mm = current->mm;
	struct vm_area_struct *vma = lock_vma_under_rcu(mm, table->start);
	bool has_vma_lock = vma;

	if (!has_vma_lock) {
		if (!mmap_read_trylock(mm))
			return;
		vma = vma_lookup(mm, table->start);
	}
	if (is_in_file(vma))
		start_reading(vma->vm_file, vma->vm_file->f_mapping,
			      ((loff_t)vma->vm_pgoff << PAGE_SHIFT) + table->start - vma->vm_start,
			      min(table->end, vma->vm_end) - table->start);
	if (has_vma_lock)
		vma_end_read(vma);
	else
		mmap_read_unlock(mm);
}

static void ask_for_table(const struct sframe_wanted *wanted)
{
	const struct sframe_span *table = &wanted->table;
	struct file *file;

	if (table->start < STACKTRACE_HELD_TABLE) {
		ask_for_mapped(table);
		return;
	}

	file = sframe_get_held_file(wanted->text);
	if (!file)
		return;
	start_reading(file, sframe_mapped_inode(file)->i_mapping,
		      table->start - STACKTRACE_HELD_TABLE, table->end - table->start);
	fput(file);
}

static void ask_for_tables(struct callback_head *work)
{
	struct errand *errand = container_of(work, struct errand, work);

	for (unsigned int i = 0; i < errand->wish.nr && !(current->flags & PF_EXITING); i++)
		ask_for_table(&errand->wish.tables[i]);
	kfree(errand);
}

/* However often a task is walked before it goes back to user space, it has one errand. */
static void pass_on_wish(struct irq_work *work)
{
	struct mailbox *mailbox = container_of(work, struct mailbox, work);
	struct task_struct *task = mailbox->task;
	struct errand *errand;

	BUILD_BUG_ON(offsetof(struct errand, work));
	errand = (struct errand *)task_work_cancel_func(task, ask_for_tables) ?:
		 kmalloc_obj(*errand, GFP_NOWAIT);
	if (errand) {
		init_task_work(&errand->work, ask_for_tables);
		errand->wish = mailbox->wish;
		if (task_work_add(task, &errand->work, TWA_RESUME))
			kfree(errand);
	}
	put_task_struct(task);
	/* Pairs with the cmpxchg in sframe_prefetch(). */
	smp_store_release(&mailbox->task, NULL);
}

static DEFINE_PER_CPU(struct mailbox, mailbox) = { .work = IRQ_WORK_INIT(pass_on_wish) };

/* Ask for the tables that the current task's walk has wished for.  Safe in any context. */
void sframe_prefetch(const struct sframe_wish *wish)
{
	struct mailbox *own;

	guard(preempt)();
	own = this_cpu_ptr(&mailbox);
	if ((current->flags & PF_EXITING) || cmpxchg(&own->task, NULL, current))
		return;

	get_task_struct(current);
	own->wish = *wish;
	irq_work_queue(&own->work);
}
