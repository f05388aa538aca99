/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The registry's insides, for the files that change it.  All of this needs the
 * mmap write lock, and a change needs sframe_own_registry() or the like first.
 */
#ifndef _SFRAME_REGISTRY_H
#define _SFRAME_REGISTRY_H

#include <linux/mm.h>
#include <linux/rbtree_latch.h>
#include <linux/refcount.h>
#include <linux/sched.h>
#include <linux/task_work.h>

#include "internal.h"

/**
 * enum sframe_phase - how far an entry is from its end
 * @SFRAME_LIVE:      walks use it
 * @SFRAME_SUSPENDED: its text has a hole, which the process may be about to fill
 * @SFRAME_ORPHANED:  it has ended, and is kept until its stored table is unmapped
 * @SFRAME_NR_PHASES: the number of these
 */
enum sframe_phase {
	SFRAME_LIVE,
	SFRAME_SUSPENDED,
	SFRAME_ORPHANED,
	SFRAME_NR_PHASES
};

/**
 * struct sframe_registry - the registrations of one or more address spaces
 * @by_text:      all but orphans.  Texts are disjoint, except that a stored
 *                entry can follow another entry with the very same text.
 * @by_table:     all but held tables.  Tables can be shared, and can overlap.
 * @stored:       the entries whose tables were handed over, newest first, and orphans last
 * @base:         NULL, or a registry that this one adds entries to, and never changes.
 *                That has only live entries, no base, and no text that overlaps these.
 * @generation:   names these ranges to the rule caches, until one of them changes
 * @nr_entries:   how many are in each phase, those of @base included
 * @users:        how many address spaces have it
 * @was_left:     one has given it up, whose threads may still be searching it
 * @is_private:   each process caches its rules under a name of its own
 * @is_awaited:   a thread sleeps until the next walk
 * @target_start: where an mremap() that is under way will put text
 * @target_end:   the end of that, or 0
 * @rcu:          for freeing it
 */
struct sframe_registry {
	struct latch_tree_root	by_text;
	struct rb_root_cached	by_table;
	struct list_head	stored;
	struct sframe_registry	*base;
	u64			generation;
	unsigned int		nr_entries[SFRAME_NR_PHASES];
	refcount_t		users;
	bool			was_left;
	bool			is_private;
	bool			is_awaited;
	unsigned long		target_start;
	unsigned long		target_end;
	struct rcu_head		rcu;
};

/**
 * struct sframe_entry - one registration
 * @text_node:          in &sframe_registry.by_text
 * @range:              what walks see of it
 * @table_node:         in &sframe_registry.by_table
 * @table_subtree_last: for that tree
 * @stored_node:        in &sframe_registry.stored, if its table was handed over
 * @rcu:                for freeing it
 * @file:               a held table's, with a reference; otherwise NULL
 * @inode:              of the file that the text was a private mapping of, or
 *                      NULL.  Only ever compared: no reference is held.
 * @pgoff:              the low bits of the text's first page in that file
 * @phase:              an &enum sframe_phase
 * @stored:             the table belongs to the kernel: it is held, or was handed over
 * @covered:            a stored entry has the same text
 * @presumed:           its text has been replaced, presumably by a copy
 */
struct sframe_entry {
	struct latch_tree_node	text_node;
	struct sframe_range	range;
	struct rb_node		table_node;
	unsigned long		table_subtree_last;
	union {
		struct list_head	stored_node;
		struct rcu_head		rcu;
	};
	struct file		*file;
	const void		*inode;
	u32			pgoff;
	u8			phase;
	bool			stored;
	bool			covered;
	bool			presumed;
};

/* Does the table's mapping belong to the kernel? */
static inline bool sframe_is_handed_over(const struct sframe_entry *entry)
{
	return entry->stored && !entry->file;
}

/* For readers under RCU. */
static inline struct sframe_registry *sframe_current_registry(void)
{
	/* Pairs with the release in replace_registry() of sharing.c. */
	return smp_load_acquire(&current->mm->sframe);
}

/* Writers, and readers that hold the mmap lock, use the latch's first copy. */
static inline struct sframe_entry *sframe_entry_of(struct rb_node *node)
{
	return rb_entry_safe(node, struct sframe_entry, text_node.node[0]);
}

/* The next in the same tree.  A stored entry is in that of the entry that it covers. */
static inline struct sframe_entry *sframe_entry_after(struct sframe_entry *entry)
{
	return sframe_entry_of(rb_next(&entry->text_node.node[0]));
}

/* registry.c */
struct sframe_entry *sframe_entry_from(struct sframe_registry *registry, unsigned long addr);
struct sframe_entry *sframe_next_entry(struct sframe_registry *registry,
				       struct sframe_entry *entry);
struct sframe_entry *sframe_first_table(struct sframe_registry *registry, unsigned long start,
					unsigned long end);
struct sframe_entry *sframe_next_table(struct sframe_entry *entry, unsigned long start,
				       unsigned long end);
struct sframe_entry *sframe_copy_entry(const struct sframe_entry *original);
void sframe_add_entry(struct sframe_registry *registry, struct sframe_entry *entry);
void sframe_set_phase(struct sframe_registry *registry, struct sframe_entry *entry,
		      enum sframe_phase phase);
void sframe_retire_entry(struct sframe_registry *registry, struct sframe_entry *entry);
void sframe_remove_entry(struct sframe_registry *registry, struct sframe_entry *entry);
struct sframe_registry *sframe_new_registry(void);
void sframe_put_registry(struct sframe_registry *registry);

/* sharing.c */
int sframe_own_registry(struct mm_struct *mm);
int sframe_own_registry_at(struct mm_struct *mm, unsigned long start, unsigned long end);
bool sframe_own_or_drop_registry(struct mm_struct *mm);

/* lifetime.c */
struct vm_area_struct *sframe_mapping_of(struct mm_struct *mm, unsigned long start,
					 unsigned long end, vm_flags_t *flags);
void sframe_note_origin(struct sframe_entry *entry, struct vm_area_struct *text);

/* register.c */
int sframe_add_range(struct mm_struct *mm, const struct sframe_entry *new, bool extends);

/* stored.c */
bool sframe_holds_only_table(struct vm_area_struct *vma, const struct sframe_range *range);
bool sframe_defer(struct mm_struct *mm, task_work_func_t func);
int sframe_unmap_table(struct mm_struct *mm, const struct sframe_range *range);
void sframe_end_entry(struct mm_struct *mm, struct sframe_entry *entry);

/* limits.c */
bool sframe_crowds_process(struct vm_area_struct *table);

#endif /* _SFRAME_REGISTRY_H */
