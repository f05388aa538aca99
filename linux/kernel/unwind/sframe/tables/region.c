// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * From an address to its region: the registered tables, the mapping, and what is lent for that.
 *
 * Nothing here takes a lock, so a racing mmap() can make a region wrong.  It is then used
 * for one walk at most, because the race has also ended its stamp.
 */
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sframe_host.h>
#include <uapi/linux/stacktrace.h>

#include "../registered.h"
#include "files.h"

/* What these take of a walk's budget, at their dearest. */
#define COST_MAPPING	400
#define COST_LOANS	400

/* An executable mapping.  Unless it @is_settled, its numbers may be half changed. */
struct text_view {
	struct sframe_span		span;
	u64				offset;
	const struct file		*file;
	const struct address_space	*mapping;
	bool				is_generated;
	bool				is_settled;
};

/* Under RCU a VMA and a file can be reused, but stay what they are. */
static bool read_vma(struct vm_area_struct *vma, struct text_view *view)
{
	/* The caller finds out whether a change has raced with this. */
	vm_flags_t flags = vma ? data_race(vma->vm_flags) : 0;

	if (!(flags & VM_EXEC))
		return false;
	view->span = (struct sframe_span){ READ_ONCE(vma->vm_start), READ_ONCE(vma->vm_end) };
	view->offset = (u64)READ_ONCE(vma->vm_pgoff) << PAGE_SHIFT;
	view->file = sframe_file_of(vma);
	view->mapping = view->file ? sframe_mapping_of(view->file) : NULL;
	/* Likewise. */
	view->is_generated = data_race(vma_is_anonymous(vma)) || (flags & VM_MAYSHARE);
	return true;
}

/*
 * Giving up whenever the mappings change would lose every sample in mmap() or
 * fork(), and those of all other threads meanwhile.  A VMA that is still in the
 * tree afterwards has at least given the right file.
 */
static bool view_text(unsigned long addr, struct text_view *view)
{
	struct mm_struct *mm = current->mm;
	struct vm_area_struct *vma;
	unsigned int seq;
	bool is_quiet;

	is_quiet = mmap_lock_speculate_try_begin(mm, &seq);
	vma = vma_lookup(mm, addr);
	if (!read_vma(vma, view) || !sframe_in_span(&view->span, addr))
		return false;
	view->is_settled = is_quiet && !mmap_lock_speculate_retry(mm, seq);

	/* The fields were read first. */
	smp_rmb();
	if (!view->is_settled && view->file &&
	    (vma_lookup(mm, addr) != vma || sframe_file_of(vma) != view->file))
		view->mapping = NULL;
	return true;
}

/* Half a change leaves a mapping that is not just the pages of a segment. */
static bool is_as_loaded(const struct text_view *view, const struct stacktrace_segment *segment)
{
	return view->offset == (segment->offset & PAGE_MASK) &&
	       view->offset + (view->span.end - view->span.start) ==
	       PAGE_ALIGN(segment->offset + segment->length);
}

/*
 * Fill in @lent with the table that is lent for @addr, and return its file; or return NULL.
 * Narrow @span, which lies in @view, to addresses that give the same.
 */
static struct sframe_file *find_lent(const struct text_view *view, unsigned long addr,
				     struct sframe_span *span, struct sframe_source *lent)
{
	const unsigned long base = view->span.start - view->offset;
	struct sframe_span in_file = { span->start - base, span->end - base };
	struct sframe_file *file = NULL;

	while ((file = sframe_next_file(view->mapping, file))) {
		const struct sframe_copy *copy = rcu_dereference(file->copy);

		if (!copy || !copy->nr_segments || !sframe_is_unchanged(file, file->mapping->host))
			continue;
		for (unsigned int nr = 0; nr < copy->nr_segments; nr++) {
			const struct stacktrace_segment *part = &copy->segments[nr];
			bool is_inside = sframe_narrow(&in_file, addr - base, part->offset,
						       part->offset + part->length);

			*span = (struct sframe_span){ base + in_file.start, base + in_file.end };
			if (is_inside && (view->is_settled || is_as_loaded(view, part))) {
				*lent = (struct sframe_source){ copy, base + part->table_offset };
				return file;
			}
		}
	}
	return NULL;
}

/*
 * A lender has read all that the file says, and a rewritten program's table can be stale.
 * So a lent table comes before one in the same file.  Any other is a statement that the
 * process has made, and comes first; but what lies beneath that is the code's own.
 */
static void add_lent(struct sframe_region *region, const struct text_view *view, unsigned long addr)
{
	struct sframe_source lent __uninitialized, *sources = region->sources;
	unsigned int at = region->nr_sources && sources->place.mapping != view->mapping;

	region->loan = find_lent(view, addr, &region->span, &lent);
	if (!region->loan)
		return;
	for (unsigned int nr = region->nr_sources++; nr > at; nr--)
		sources[nr] = sources[nr - 1];
	sources[at] = lent;
}

/* Fill in @region, and return false if @addr is neither registered nor executable. */
bool sframe_find_region(struct sframe_region *region, unsigned long addr,
			struct sframe_memory *memory)
{
	const bool is_lending = static_branch_unlikely(&sframe_lending);
	struct text_view view __uninitialized;

	guard(rcu)();
	region->span = (struct sframe_span){ 0, ULONG_MAX };
	region->loan = NULL;
	region->is_generated = false;
	region->is_watched = false;
	region->nr_sources = 0;
	if (SFRAME_HAS_REGISTRY &&
	    (sframe_add_registered(region, addr, memory) || (region->nr_sources && !is_lending)))
		return true;

	sframe_spend(memory, COST_MAPPING);
	if (!view_text(addr, &view))
		return region->nr_sources;
	sframe_narrow(&region->span, addr, view.span.start, view.span.end);
	if (is_lending && view.mapping) {
		sframe_spend(memory, COST_LOANS);
		add_lent(region, &view, addr);
	}
	region->is_generated = view.is_generated && !region->nr_sources;
	/* Text that was moved loses its loan, and its file's own table may have little. */
	region->is_watched = is_lending && (!region->nr_sources || view.is_generated) &&
			     atomic_read(&sframe_nr_watchers);
	return true;
}

/* Call this before finding regions.  One that is taken during a change is never valid. */
void sframe_take_stamp(struct sframe_stamp *stamp)
{
	stamp->mm = current->mm;
	if (!mmap_lock_speculate_try_begin(current->mm, &stamp->mappings))
		stamp->mm = NULL;
	stamp->birth = current->group_leader->start_time;
	stamp->exec_id = current->self_exec_id;
	stamp->tgid = current->tgid;
	/* Pairs with the release in sframe_next_epoch(). */
	stamp->epoch = atomic64_read_acquire(&sframe_epoch);
}

bool sframe_is_stamp_valid(const struct sframe_stamp *stamp)
{
	struct task_struct *task = current;

	return stamp->mm == task->mm && !mmap_lock_speculate_retry(task->mm, stamp->mappings) &&
	       stamp->epoch == atomic64_read(&sframe_epoch) && stamp->tgid == task->tgid &&
	       stamp->exec_id == task->self_exec_id &&
	       stamp->birth == task->group_leader->start_time;
}

/*
 * Under the mmap lock, find the lowest lent text that @vma has @within a span.
 * Its table is said to start at address 0.
 */
bool sframe_find_lent_range(struct vm_area_struct *vma, const struct sframe_span *within,
			    struct sframe_range *range)
{
	unsigned long addr = max(vma->vm_start, within->start), end = min(vma->vm_end, within->end);
	struct text_view view = { .is_settled = true };

	guard(rcu)();
	while (addr < end && read_vma(vma, &view)) {
		struct sframe_span span = { addr, end };
		struct sframe_source lent;

		if (!find_lent(&view, addr, &span, &lent)) {
			addr = span.end;
			continue;
		}
		*range = (struct sframe_range){ addr, span.end, 0, lent.copy->size, lent.origin };
		return true;
	}
	return false;
}
