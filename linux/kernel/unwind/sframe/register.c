// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Register and unregister ranges of the current address space.
 */
#include <linux/overflow.h>
#include <linux/sched.h>
#include <linux/sframe_pagecache.h>

#include "decode.h"
#include "generated.h"
#include "registry.h"

/* Turn starts and lengths into a range, if they can be one. */
int sframe_make_range(struct sframe_range *range, const struct stacktrace_sframe *desc)
{
	if (!desc->text_length || desc->table_length < SFRAME_HEADER_SIZE ||
	    check_add_overflow(desc->text_start, desc->text_length, &range->text_end) ||
	    check_add_overflow(desc->table_start, desc->table_length, &range->table_end))
		return -EINVAL;

	range->text_start = desc->text_start;
	range->table_start = desc->table_start;
	range->bias = desc->bias;
	range->state = SFRAME_TABLE_UNREAD;
	range->has_beneath = false;
	range->is_generated = false;
	range->is_held = false;
	return 0;
}

static int check_mappings(struct mm_struct *mm, struct sframe_entry *new)
{
	const struct sframe_range *range = &new->range;
	vm_flags_t table_flags, text_flags;
	struct vm_area_struct *table, *text;

	table = sframe_mapping_of(mm, range->table_start, range->table_end, &table_flags);
	text = sframe_mapping_of(mm, range->text_start, range->text_end, &text_flags);
	if (!table || !(table_flags & VM_READ) || !text)
		return -EFAULT;
	/* A compiler may describe generated code before it makes that executable. */
	if (range->is_generated)
		return 0;
	if (!(text_flags & VM_EXEC) || (new->stored && !sframe_holds_only_table(table, range)))
		return -EINVAL;
	if (new->stored && sframe_crowds_process(table))
		return -ENOMEM;

	sframe_note_origin(new, text);
	sframe_note_table_file(&new->range, table);
	return 0;
}

/* The process has unmapped this one's text or table, so it has a right to think it gone. */
static bool yields(const struct sframe_entry *entry)
{
	return entry->phase == SFRAME_SUSPENDED || entry->presumed;
}

static bool may_cover(const struct sframe_entry *upper, const struct sframe_entry *lower)
{
	return upper->stored && !lower->stored &&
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
		else if (!may_cover(new, entry) && !entry->range.is_generated)
			return -EEXIST;
	}
	return registry->nr_entries[SFRAME_LIVE] >= SFRAME_MAX_RANGES ? -ENOSPC : 0;
}

static void displace(struct mm_struct *mm, const struct sframe_range *range)
{
	struct sframe_entry *entry = sframe_entry_from(mm->sframe, range->text_start), *next;

	for (; entry && entry->range.text_start < range->text_end; entry = next) {
		next = sframe_next_entry(mm->sframe, entry);
		if (yields(entry))
			sframe_end_entry(mm, entry);
		cond_resched();
	}
}

/* Add a copy of @new, whose mappings have been checked. */
int sframe_add_range(struct mm_struct *mm, const struct sframe_entry *new, bool extends)
{
	const struct sframe_range *range = &new->range;
	struct sframe_entry *entry;
	bool displaces = false;
	int err;

	err = check_room(mm->sframe, new, &displaces) ?:
	      sframe_own_registry_at(mm, range->text_start, range->text_end);
	if (err)
		return err;
	entry = sframe_copy_entry(new);
	if (!entry)
		return -ENOMEM;

	if (displaces)
		displace(mm, range);
	sframe_supplant(mm, entry, extends);
	return 0;
}

static int register_range(struct mm_struct *mm, const struct sframe_range *range, u32 flags)
{
	struct sframe_entry new = { .range = *range, .stored = flags & STACKTRACE_SFRAME_STORED };

	return check_mappings(mm, &new) ?:
	       sframe_add_range(mm, &new, flags & STACKTRACE_SFRAME_EXTENDS);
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

int sframe_register(const struct sframe_range *range, u32 flags)
{
	struct mm_struct *mm = current->mm;
	int err;

	if (mmap_write_lock_killable(mm))
		return -EINTR;
	err = register_range(mm, range, flags);
	mmap_write_unlock(mm);
	return err;
}

/*
 * @again says that the caller has handed this table over already, for other text.
 * It may have given way since, and what lies there now is not the caller's to give.
 */
int sframe_register_stored(const struct sframe_range *range, bool again)
{
	struct mm_struct *mm = current->mm;
	int err = -EFAULT;

	if (mmap_write_lock_killable(mm))
		return -EINTR;
	if (!again || find_table(mm->sframe, range->table_start))
		err = register_range(mm, range, STACKTRACE_SFRAME_STORED);
	mmap_write_unlock(mm);
	return err;
}

static int remove_table(struct mm_struct *mm, unsigned long table_start)
{
	struct sframe_entry *entry;
	int err = -ENOENT;

	if (!find_table(mm->sframe, table_start))
		return -ENOENT;
	if (sframe_own_registry_at(mm, table_start, table_start + 1))
		return -ENOMEM;

	while ((entry = find_table(mm->sframe, table_start))) {
		if (entry->phase == SFRAME_LIVE)
			err = 0;
		sframe_remove_entry(mm->sframe, entry);
		cond_resched();
	}
	return err;
}

int sframe_unregister(unsigned long table_start)
{
	struct mm_struct *mm = current->mm;
	int err;

	if (mmap_write_lock_killable(mm))
		return -EINTR;
	err = remove_table(mm, table_start);
	mmap_write_unlock(mm);
	return err;
}

static struct sframe_entry *find_stored(struct sframe_registry *registry, unsigned long text_start)
{
	struct sframe_entry *entry = registry ? sframe_entry_from(registry, text_start) : NULL;

	if (entry && entry->covered)
		entry = sframe_entry_after(entry);
	return entry && entry->stored && entry->range.text_start == text_start ? entry : NULL;
}

static int remove_stored(struct mm_struct *mm, unsigned long text_start, struct sframe_range *range)
{
	struct sframe_entry *entry = find_stored(mm->sframe, text_start);

	if (!entry)
		return -ENOENT;
	range->table_start = entry->range.table_start;
	range->table_end = entry->range.table_end;
	if (sframe_is_handed_over(entry))
		return sframe_own_registry(mm) ?: sframe_unmap_table(mm, range);

	if (sframe_own_registry_at(mm, text_start, text_start + 1))
		return -ENOMEM;
	sframe_remove_entry(mm->sframe, find_stored(mm->sframe, text_start));
	return 0;
}

/* Let go of the stored table of the text at @text_start, and say in @range where it was. */
int sframe_unregister_stored(unsigned long text_start, struct sframe_range *range)
{
	struct mm_struct *mm = current->mm;
	int err;

	if (mmap_write_lock_killable(mm))
		return -EINTR;
	err = remove_stored(mm, text_start, range);
	mmap_write_unlock(mm);
	return err;
}
