// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What walks and /proc/PID/sframe see of the registry.
 */
#include <linux/log2.h>

#include "../memory/pagecache.h"
#include "registry.h"
#include "stored.h"

/* What these take of a walk's budget: a search, each level of that, and a file's table. */
#define COST_SEARCH	100
#define COST_LEVEL	25
#define COST_FILE	600

/*
 * Return the file of @entry's mapped table, if the process has left that alone.  If a race
 * gives the wrong answer, the process gets its file's rules, and nobody else is concerned.
 */
static struct address_space *file_of_mapped(const struct sframe_entry *entry, bool *is_writable)
{
	struct address_space *mapping = READ_ONCE(entry->mapping);
	struct vm_area_struct *vma;

	vma = mapping ? vma_lookup(current->mm, entry->range.table_start) : NULL;
	/* See above. */
	if (!vma || !data_race(entry->range.table_end <= vma->vm_end && sframe_mirrors_file(vma)))
		return NULL;
	*is_writable = data_race(vma->vm_flags) & VM_WRITE; /* Likewise. */
	return mapping;
}

static const struct sframe_copy *find_copy(unsigned long text, const struct sframe_place *place)
{
	struct sframe_file *file = sframe_find_file(place);
	const struct sframe_copy *copy = file ? rcu_dereference(file->copy) : NULL;

	if (copy && !READ_ONCE(file->is_used))
		WRITE_ONCE(file->is_used, true);
	if (!file && !mapping_writably_mapped(place->mapping))
		sframe_ask_for_copy(text, place);
	return copy;
}

static void add_source(struct sframe_region *region, struct sframe_entry *entry,
		       struct sframe_memory *memory)
{
	struct sframe_source *source = &region->sources[region->nr_sources++];
	const struct sframe_range *range = &entry->range;
	struct sframe_place *place = &source->place;
	bool is_writable = false;

	*source = (struct sframe_source){
		.origin	= range->table_start + range->bias,
		.place	= { range->table_start, range->table_end - range->table_start,
			    .pos = entry->pos, .is_mapped = entry->kind != SFRAME_STORED },
		.state	= &entry->state,
	};
	if (entry->kind == SFRAME_MAPPED)
		place->mapping = file_of_mapped(entry, &is_writable);
	else if (entry->kind == SFRAME_STORED)
		place->mapping = READ_ONCE(entry->stored->mapping);
	else
		source->copy = entry->copy;

	/* A store to a writable table would end no stamp. */
	if (place->mapping && !is_writable)
		source->copy = find_copy(range->text_start, place);
	sframe_spend(memory, entry->kind <= SFRAME_STORED ? COST_FILE : 0);
	if (source->copy && READ_ONCE(entry->state) != SFRAME_TABLE_OK)
		WRITE_ONCE(entry->state, SFRAME_TABLE_OK);
}

static unsigned int nr_ranges(void)
{
	struct sframe_registry *registry = sframe_current_registry();

	return registry ? READ_ONCE(registry->nr_live) : 0;
}

bool sframe_add_registered(struct sframe_region *region, unsigned long addr,
			   struct sframe_memory *memory)
{
	const int cost = COST_SEARCH + COST_LEVEL * fls(nr_ranges());
	struct sframe_entry *entry = sframe_find_entry(addr, false, &region->span), *lower;

	sframe_spend(memory, cost);
	if (!entry || READ_ONCE(entry->is_suspended))
		return false;
	add_source(region, entry, memory);
	if (READ_ONCE(entry->covers)) {
		sframe_spend(memory, cost);
		lower = sframe_find_entry(addr, true, &region->span);
		if (lower && !READ_ONCE(lower->is_suspended))
			add_source(region, lower, memory);
	}
	return entry->kind == SFRAME_GENERATED;
}

bool sframe_has_registered(void)
{
	guard(rcu)();
	return nr_ranges() > IS_ENABLED(CONFIG_SFRAME_VDSO);
}

static bool find_lent(struct mm_struct *mm, unsigned long start, unsigned long end,
		      struct sframe_range *range)
{
	VMA_ITERATOR(vmi, mm, start);
	struct vm_area_struct *vma;

	if (!static_branch_unlikely(&sframe_lending) || start >= end)
		return false;
	for_each_vma_range(vmi, vma, end)
		if (sframe_find_lent_range(vma, &(struct sframe_span){ start, end }, range))
			return true;
	return false;
}

/* Does a lent table come before @entry's, because that is in the same file? */
static bool is_overruled(struct mm_struct *mm, const struct sframe_entry *entry)
{
	struct vm_area_struct *vma = vma_lookup(mm, entry->range.text_start);
	struct sframe_range lent;

	return entry->kind == SFRAME_MAPPED && vma && vma->vm_file &&
	       vma->vm_file->f_mapping == entry->mapping &&
	       find_lent(mm, entry->range.text_start, entry->range.text_end, &lent);
}

/**
 * sframe_range_from - find the lowest range whose text ends above an address
 * @mm:    the address space, with its mmap lock held
 * @addr:  the address
 * @range: gets the range.  Lent text counts as one, where none is registered.
 * @state: gets its state
 *
 * Return: false if there is none.
 */
bool sframe_range_from(struct mm_struct *mm, unsigned long addr, struct sframe_range *range,
		       enum sframe_table_state *state)
{
	struct sframe_entry *entry;

	mmap_assert_locked(mm);
	entry = mm->sframe ? sframe_entry_from(mm->sframe, addr) : NULL;
	while (entry && (entry->is_covered || entry->is_suspended))
		entry = sframe_next_entry(mm->sframe, entry);

	*state = SFRAME_TABLE_LENT;
	if (find_lent(mm, addr, entry ? entry->range.text_start : ULONG_MAX, range))
		return true;
	if (!entry)
		return false;
	*range = entry->range;
	if (!is_overruled(mm, entry))
		*state = READ_ONCE(entry->state);
	return true;
}
