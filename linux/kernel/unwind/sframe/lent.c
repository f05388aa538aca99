// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * From an address to its mapping, to the file, and to the table that is lent for that.
 *
 * What walks call takes no lock, and is safe in NMI.
 */
#include <linux/mm.h>
#include <linux/rculist.h>

#include "generation.h"
#include "internal.h"
#include "lending.h"
#include "loans.h"

/* An executable mapping of a file.  Unless it @is_settled, its numbers may be half changed. */
struct text_view {
	unsigned long			start;
	unsigned long			end;
	u64				offset;
	const struct address_space	*mapping;
	bool				is_settled;
};

/* Under RCU a VMA and a file can be reused, but stay what they are. */
static struct file *read_vma(const struct vm_area_struct *vma, struct text_view *view)
{
	struct file *file = vma ? READ_ONCE(vma->vm_file) : NULL;

	/* The caller finds out whether a change has raced with this. */
	if (!file || !(data_race(vma->vm_flags) & VM_EXEC))
		return NULL;
	view->start = READ_ONCE(vma->vm_start);
	view->end = READ_ONCE(vma->vm_end);
	view->offset = (u64)READ_ONCE(vma->vm_pgoff) << PAGE_SHIFT;
	view->mapping = READ_ONCE(file->f_mapping);
	return file;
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
	struct file *file;
	unsigned int seq;
	bool is_quiet;

	is_quiet = mmap_lock_speculate_try_begin(mm, &seq);
	vma = vma_lookup(mm, addr);
	file = read_vma(vma, view);
	if (!file)
		return false;
	view->is_settled = is_quiet && !mmap_lock_speculate_retry(mm, seq);

	/* The fields were read first. */
	smp_rmb();
	return view->is_settled || (vma_lookup(mm, addr) == vma && READ_ONCE(vma->vm_file) == file);
}

/* Return the first table that still holds for what @view maps from @start to @end. */
static const struct sframe_lent_table *find_table(const struct text_view *view,
						  unsigned long start, unsigned long end)
{
	u64 from = view->offset + (start - view->start), to = from + (end - start);
	struct sframe_lender *lender;
	struct sframe_loan *loan;

	list_for_each_entry_rcu(lender, &sframe_lenders, node) {
		for (loan = sframe_loan_of(lender, view->mapping); loan;
		     loan = sframe_next_loan(loan)) {
			const struct sframe_lent_table *table = rcu_dereference(loan->table);

			if (sframe_describes(table, from, to) && sframe_loan_holds(loan))
				return table;
		}
	}
	return NULL;
}

static u64 end_in_file(const struct text_view *view)
{
	return view->offset + (view->end - view->start);
}

/* Half a change leaves a mapping that is not just the pages of a segment. */
static bool is_as_loaded(const struct text_view *view, const struct stacktrace_segment *segment)
{
	return view->offset == (segment->offset & PAGE_MASK) &&
	       end_in_file(view) == PAGE_ALIGN(segment->offset + segment->length);
}

/* Fill in @text with what @view maps of segment @nr, if anything. */
static bool place_segment(const struct text_view *view, const struct sframe_lent_table *table,
			  unsigned int nr, struct sframe_lent_text *text)
{
	const struct stacktrace_segment *segment = &table->segments[nr];
	u64 from = max(segment->offset, view->offset);
	u64 to = min(segment->offset + segment->length, end_in_file(view));
	unsigned long file_start = view->start - view->offset;

	if (from >= to || !(view->is_settled || is_as_loaded(view, segment)))
		return false;

	text->span = (struct sframe_span){ file_start + from, file_start + to };
	text->bias = file_start + segment->table_offset;
	text->generation = table->generations[nr];
	/* A cached rule must not lead a walk beyond what this process has of the segment. */
	if (to - from != segment->length)
		text->generation = sframe_derive_generation(text->generation, from, to);
	return true;
}

/* Find the lent text that holds @addr in the current task.  On failure, @text stays. */
bool sframe_find_lent_text(unsigned long addr, struct sframe_lent_text *text)
{
	const struct sframe_lent_table *table;
	struct sframe_lent_text found;
	struct text_view view;

	guard(rcu)();
	table = view_text(addr, &view) ? find_table(&view, addr, addr + 1) : NULL;
	for (unsigned int nr = 0; table && nr < table->nr_segments; nr++) {
		if (place_segment(&view, table, nr, &found) && sframe_in_span(&found.span, addr)) {
			found.mapping = view.mapping;
			found.name = table->generations[0];
			*text = found;
			return true;
		}
	}
	return false;
}

/* If a table is lent for any of the mapping at @addr, return its file, only to be compared. */
const struct address_space *sframe_lent_file(unsigned long addr)
{
	struct text_view view;

	guard(rcu)();
	if (!view_text(addr, &view) || !find_table(&view, view.start, view.end))
		return NULL;
	return view.mapping;
}

/*
 * Return the table that @text was found in, and set @loan; or return NULL if that has gone.
 * Call this under RCU, which a walk that waits cannot hold throughout.
 */
const struct sframe_lent_table *sframe_table_of_text(const struct sframe_lent_text *text,
						     struct sframe_loan **loan)
{
	struct sframe_lender *lender;
	struct sframe_loan *each;

	list_for_each_entry_rcu(lender, &sframe_lenders, node) {
		for (each = sframe_loan_of(lender, text->mapping); each;
		     each = sframe_next_loan(each)) {
			const struct sframe_lent_table *table = rcu_dereference(each->table);

			if (table && table->generations[0] == text->name) {
				*loan = each;
				return table;
			}
		}
	}
	return NULL;
}

static bool lowest_range_in(struct vm_area_struct *vma, const struct sframe_span *gap,
			    struct sframe_range *range)
{
	struct text_view view = { .is_settled = true };
	const struct sframe_lent_table *table;
	struct sframe_lent_text text;

	guard(rcu)();
	if (!read_vma(vma, &view))
		return false;
	table = find_table(&view, max(view.start, gap->start), min(view.end, gap->end));
	if (!table)
		return false;

	*range = (struct sframe_range){ .text_start = gap->end, .state = SFRAME_TABLE_LENT };
	for (unsigned int nr = 0; nr < table->nr_segments; nr++) {
		if (!place_segment(&view, table, nr, &text) || text.span.end <= gap->start ||
		    text.span.start >= range->text_start)
			continue;
		range->text_start = max(text.span.start, gap->start);
		range->text_end = min(text.span.end, gap->end);
		range->table_end = table->size;
		range->bias = text.bias;
	}
	return range->text_end;
}

/**
 * sframe_lent_range_in - find the lowest lent text between two addresses
 * @mm:    the address space, with its mmap lock held
 * @start: the first
 * @end:   the second, which is exclusive
 * @range: gets what lies between them of that text, with its table at address 0
 *
 * Return: false if there is none.
 */
bool sframe_lent_range_in(struct mm_struct *mm, unsigned long start, unsigned long end,
			  struct sframe_range *range)
{
	VMA_ITERATOR(vmi, mm, start);
	const struct sframe_span gap = { start, end };
	struct vm_area_struct *vma;

	if (!sframe_is_lending() || start >= end)
		return false;
	for_each_vma_range(vmi, vma, end)
		if (lowest_range_in(vma, &gap, range))
			return true;
	return false;
}
