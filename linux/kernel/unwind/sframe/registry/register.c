// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Register and unregister ranges of the current address space.
 */
#include <linux/overflow.h>

#include "../memory/pagecache.h"
#include "registry.h"

/* Turn starts and lengths into an entry that has no table yet, if they can be one. */
int sframe_make_entry(struct sframe_entry *new, const struct stacktrace_sframe *desc,
		      enum sframe_entry_kind kind)
{
	struct sframe_range *range = &new->range;

	*new = (struct sframe_entry){ .kind = kind };
	*range = (struct sframe_range){ desc->text_start, 0, desc->table_start, 0, desc->bias };
	if (!desc->text_length || desc->table_length < SFRAME_HEADER_SIZE ||
	    check_add_overflow(desc->text_start, desc->text_length, &range->text_end) ||
	    check_add_overflow(desc->table_start, desc->table_length, &range->table_end))
		return -EINVAL;
	return 0;
}

static int check_table(struct mm_struct *mm, struct sframe_entry *new)
{
	const struct sframe_range *range = &new->range;
	struct vm_area_struct *vma;
	vm_flags_t flags;

	vma = sframe_vma_across(mm, range->table_start, range->table_end, &flags);
	if (!vma || !(flags & VM_READ))
		return -EFAULT;
	if (new->kind == SFRAME_MAPPED && sframe_mirrors_file(vma) &&
	    range->table_end <= vma->vm_end) {
		new->mapping = vma->vm_file->f_mapping;
		new->pos = sframe_pos_in_file(vma, range->table_start);
	}
	return 0;
}

static int check_text(struct mm_struct *mm, struct sframe_entry *new)
{
	struct vm_area_struct *vma;
	vm_flags_t flags;

	vma = sframe_vma_across(mm, new->range.text_start, new->range.text_end, &flags);
	if (!vma)
		return -EFAULT;
	/* A compiler may describe generated code before it makes that executable. */
	if (new->kind == SFRAME_GENERATED)
		return 0;
	sframe_note_origin(new, vma);
	return flags & VM_EXEC ? 0 : -EINVAL;
}

/*
 * Does @entry end when overlapping text is registered?  A compiler replaces its tables so.
 * Of any other the process has unmapped the text or the table, and may think it gone.
 */
static bool yields(const struct sframe_entry *entry)
{
	return entry->kind == SFRAME_GENERATED || entry->is_suspended || entry->is_presumed;
}

static bool may_cover(const struct sframe_entry *upper, const struct sframe_entry *lower)
{
	return upper->kind == SFRAME_STORED && lower->kind != SFRAME_STORED &&
	       upper->range.text_start == lower->range.text_start &&
	       upper->range.text_end == lower->range.text_end;
}

/* Sets @displaces if there are entries that have to yield to @new. */
static int check_room(struct sframe_registry *registry, const struct sframe_entry *new,
		      bool *displaces)
{
	struct sframe_entry *entry;

	if (!registry)
		return 0;
	for (entry = sframe_entry_from(registry, new->range.text_start);
	     entry && entry->range.text_start < new->range.text_end;
	     entry = sframe_next_entry(registry, entry)) {
		if (yields(entry))
			*displaces = true;
		else if (!may_cover(new, entry))
			return -EEXIST;
	}
	return registry->nr_live >= SFRAME_MAX_RANGES ? -ENOSPC : 0;
}

/* Remove the entries that yield to @new, from @entry on; generated ones only if @all. */
static void displace(struct sframe_registry *registry, struct sframe_entry *entry,
		     const struct sframe_entry *new, bool all)
{
	while (entry && entry->range.text_start < new->range.text_end) {
		struct sframe_entry *next = sframe_next_entry(registry, entry);

		if (entry != new && yields(entry) && (all || entry->kind != SFRAME_GENERATED))
			sframe_remove_entry(registry, entry);
		entry = next;
		cond_resched();
	}
}

/* A generated entry goes only after the new one has come, so that its code always has a rule. */
static void replace_entries(struct sframe_registry *registry, struct sframe_entry *new)
{
	struct sframe_entry *first = sframe_entry_from(registry, new->range.text_start);

	displace(registry, first, new, new->kind == SFRAME_STORED);
	first = sframe_entry_from(registry, new->range.text_start);
	sframe_add_entry(registry, new);
	displace(registry, first, new, true);
}

/* Add an entry like @new.  The caller keeps its own reference to the table. */
int sframe_register(struct sframe_entry *new)
{
	CLASS(sframe_write_lock, mm)(current->mm);
	struct sframe_entry *entry;
	bool displaces = false;
	int err;

	if (!mm)
		return -EINTR;
	err = new->kind == SFRAME_STORED ? 0 : check_table(mm, new);
	err = err ?: check_text(mm, new) ?: check_room(mm->sframe, new, &displaces) ?:
	      sframe_own_registry_at(mm, new->range.text_start, new->range.text_end);
	if (err)
		return err;
	entry = sframe_dup_entry(new);
	if (!entry)
		return -ENOMEM;

	if (displaces)
		replace_entries(mm->sframe, entry);
	else
		sframe_add_entry(mm->sframe, entry);
	return 0;
}

static struct sframe_entry *find_table(struct sframe_registry *registry, unsigned long table_start)
{
	for (; registry; registry = registry->base) {
		struct rb_node *node = registry->by_table.rb_root.rb_node;

		while (node) {
			struct sframe_entry *entry = rb_entry(node, typeof(*entry), table_node);

			if (entry->range.table_start == table_start)
				return entry;
			node = table_start < entry->range.table_start ? node->rb_left :
									node->rb_right;
		}
	}
	return NULL;
}

int sframe_unregister(unsigned long table_start)
{
	CLASS(sframe_write_lock, mm)(current->mm);
	struct sframe_entry *entry;
	int err = -ENOENT;

	if (!mm || !find_table(mm->sframe, table_start))
		return mm ? -ENOENT : -EINTR;
	if (sframe_own_registry_at(mm, table_start, table_start + 1))
		return -ENOMEM;

	while ((entry = find_table(mm->sframe, table_start))) {
		if (!entry->is_suspended)
			err = 0;
		sframe_remove_entry(mm->sframe, entry);
		cond_resched();
	}
	return err;
}

static struct sframe_entry *find_stored(struct sframe_registry *registry, unsigned long text_start)
{
	struct sframe_entry *entry = registry ? sframe_entry_from(registry, text_start) : NULL;

	if (entry && entry->is_covered)
		entry = sframe_entry_after(entry);
	if (!entry || entry->kind != SFRAME_STORED || entry->range.text_start != text_start)
		return NULL;
	return entry;
}

/* End the stored range of the text at @text_start, and say in @range what it was. */
int sframe_unregister_stored(unsigned long text_start, struct sframe_range *range)
{
	CLASS(sframe_write_lock, mm)(current->mm);
	struct sframe_entry *entry = mm ? find_stored(mm->sframe, text_start) : NULL;

	if (!entry)
		return mm ? -ENOENT : -EINTR;
	*range = entry->range;
	if (sframe_own_registry_at(mm, text_start, text_start + 1))
		return -ENOMEM;
	sframe_remove_entry(mm->sframe, find_stored(mm->sframe, text_start));
	return 0;
}
