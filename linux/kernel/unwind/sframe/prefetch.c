// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Bring in the tables that a walk at the time of an event found unmapped.
 *
 * Reading them from the page cache is slow, and from disk impossible.  But that
 * tracer has not asked the task to wait for anything.  So on its way back to user
 * space the task maps only what is in memory, and a worker reads the rest for a
 * later walk.  Each stage gives up freely, since that walk will ask again.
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

struct mapper {
	struct callback_head	work;
	struct sframe_wish	wish;
};

/* It holds no address space, so that the process can exit meanwhile. */
struct reader {
	struct work_struct	work;
	struct file		*file;
	struct mem_cgroup	*memcg;
	loff_t			pos;
	loff_t			end;
};

static atomic_t nr_readers;

static void read_table(struct work_struct *work)
{
	struct reader *reader = container_of(work, struct reader, work);
	struct mem_cgroup *old = set_active_memcg(reader->memcg);

	for (loff_t pos = reader->pos; pos < reader->end; pos += READ_STEP) {
		vfs_fadvise(reader->file, pos, min_t(loff_t, READ_STEP, reader->end - pos),
			    POSIX_FADV_WILLNEED);
		cond_resched();
	}
	set_active_memcg(old);
	mem_cgroup_put(reader->memcg);
	fput(reader->file);
	kfree(reader);
	atomic_dec(&nr_readers);
}

static void start_reading(struct vm_area_struct *vma, unsigned long addr, unsigned long end)
{
	struct reader *reader;

	if (!atomic_add_unless(&nr_readers, 1, MAX_READERS))
		return;
	reader = kmalloc_obj(*reader, GFP_NOWAIT);
	if (!reader) {
		atomic_dec(&nr_readers);
		return;
	}

	reader->file = get_file(vma->vm_file);
	reader->memcg = get_mem_cgroup_from_mm(vma->vm_mm);
	reader->pos = (loff_t)linear_page_index(vma, addr) << PAGE_SHIFT;
	reader->end = reader->pos + (min(end, vma->vm_end) - addr);
	INIT_WORK(&reader->work, read_table);
	queue_work(system_dfl_wq, &reader->work);
}

/* Return the folio at @addr if mapping it takes no wait; if it is on disk, have it read. */
static struct folio *get_ready_folio(struct vm_area_struct *vma, unsigned long addr,
				     unsigned long end)
{
	struct folio *folio;

	/* A page that the task has made its own may have to come from swap. */
	if (!vma->vm_file || !vma->vm_ops || !vma->vm_ops->map_pages || userfaultfd_armed(vma) ||
	    !(vma->vm_flags & VM_READ) || (vma->anon_vma && !sframe_was_never_writable(vma)))
		return NULL;

	folio = filemap_get_folio(vma->vm_file->f_mapping, linear_page_index(vma, addr));
	if (IS_ERR(folio)) {
		start_reading(vma, addr, end);
		return NULL;
	}
	if (!folio_test_uptodate(folio) || folio_test_locked(folio)) {
		folio_put(folio);
		return NULL;
	}

	/* This mark would have the fault start reading the next part of the file. */
	if (folio_test_readahead(folio) && !folio_test_writeback(folio))
		folio_clear_readahead(folio);
	return folio;
}

/* Map the page at @addr, and with it those around it.  Waits for no lock. */
static bool map_page(unsigned long addr, unsigned long end)
{
	enum fault_flag flags = FAULT_FLAG_ALLOW_RETRY | FAULT_FLAG_KILLABLE;
	struct mm_struct *mm = current->mm;
	vm_fault_t fault = VM_FAULT_SIGBUS;
	struct vm_area_struct *vma;
	struct folio *folio;

	vma = lock_vma_under_rcu(mm, addr);
	if (vma)
		flags |= FAULT_FLAG_VMA_LOCK;
	else if (mmap_read_trylock(mm))
		vma = vma_lookup(mm, addr);
	else
		return false;

	folio = vma ? get_ready_folio(vma, addr, end) : NULL;
	if (folio) {
		fault = handle_mm_fault(vma, addr, flags, NULL);
		folio_put(folio);
	}

	/* In these two cases the fault has dropped the lock. */
	if (fault & (VM_FAULT_RETRY | VM_FAULT_COMPLETED))
		return false;
	if (flags & FAULT_FLAG_VMA_LOCK)
		vma_end_read(vma);
	else
		mmap_read_unlock(mm);
	return !(fault & VM_FAULT_ERROR);
}

static bool is_mapped(unsigned long addr)
{
	u64 word;

	guard(pagefault)();
	return sframe_copy(&word, addr, sizeof(word));
}

static void map_table(const struct sframe_span *table)
{
	for (unsigned long addr = table->start & PAGE_MASK; addr < table->end; addr += PAGE_SIZE) {
		if (!is_mapped(addr) && !map_page(addr, table->end))
			return;
		cond_resched();
	}
}

static void map_tables(struct callback_head *work)
{
	struct mapper *mapper = container_of(work, struct mapper, work);

	for (unsigned int i = 0; i < mapper->wish.nr && !(current->flags & PF_EXITING); i++)
		map_table(&mapper->wish.tables[i]);
	kfree(mapper);
}

/* However often a task is walked before it goes back to user space, it has one mapper. */
static void pass_on_wish(struct irq_work *work)
{
	struct mailbox *mailbox = container_of(work, struct mailbox, work);
	struct task_struct *task = mailbox->task;
	struct mapper *mapper;

	BUILD_BUG_ON(offsetof(struct mapper, work));
	mapper = (struct mapper *)task_work_cancel_func(task, map_tables) ?:
		 kmalloc_obj(*mapper, GFP_NOWAIT);
	if (mapper) {
		init_task_work(&mapper->work, map_tables);
		mapper->wish = mailbox->wish;
		if (task_work_add(task, &mapper->work, TWA_RESUME))
			kfree(mapper);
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
