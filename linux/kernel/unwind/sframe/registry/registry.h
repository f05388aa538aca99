/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The registry's insides, for the files that change it.  All of this needs the
 * mmap write lock, and a change needs sframe_own_registry() or the like first.
 */
#ifndef _SFRAME_REGISTRY_H
#define _SFRAME_REGISTRY_H

#include <linux/mm.h>
#include <linux/rbtree_latch.h>
#include <linux/sched.h>
#include <linux/stacktrace_setup.h>

#include "../registered.h"
#include "../tables/files.h"

#define SFRAME_MAX_RANGES	65536

/**
 * enum sframe_entry_kind - where an entry's table is
 * @SFRAME_MAPPED:    in the process's memory, and perhaps in a file too
 * @SFRAME_STORED:    in a file of its own, which the process does not map
 * @SFRAME_GENERATED: in a copy, which was made when a JIT compiler registered it
 * @SFRAME_VDSO:      in the one copy of the vDSO's
 */
enum sframe_entry_kind {
	SFRAME_MAPPED,
	SFRAME_STORED,
	SFRAME_GENERATED,
	SFRAME_VDSO,
};

/**
 * struct sframe_registry - the registrations of one or more address spaces
 * @by_text:      all entries.  Texts are disjoint, except that a stored entry can follow
 *                another entry with the very same text.
 * @by_table:     all but stored ones.  Tables can be shared, and can overlap.
 * @base:         NULL, or a registry that this one adds entries to, and never changes.
 *                That has no suspended entry, no base, and no text that overlaps these.
 * @nr_live:      how many entries walks use, those of @base included
 * @nr_suspended: how many they do not
 * @users:        how many address spaces have it
 * @was_left:     one has given it up, whose threads may still be searching it
 * @is_awaited:   a thread sleeps until the next walk
 * @target_start: where an mremap() that is under way will put text
 * @target_end:   the end of that, or 0
 * @rcu:          for freeing it
 */
struct sframe_registry {
	struct latch_tree_root	by_text;
	struct rb_root_cached	by_table;
	struct sframe_registry	*base;
	unsigned int		nr_live;
	unsigned int		nr_suspended;
	refcount_t		users;
	bool			was_left;
	bool			is_awaited;
	unsigned long		target_start;
	unsigned long		target_end;
	struct rcu_head		rcu;
};

/**
 * struct sframe_entry - one registration
 * @text_node:          in &sframe_registry.by_text
 * @range:              its addresses, which never change
 * @table_node:         in &sframe_registry.by_table
 * @table_subtree_last: for that tree
 * @rcu:                for freeing it
 * @mapping:            the file of a mapped table, or NULL.  The table's mapping keeps that
 *                      alive, and this is cleared before the mapping lets go of it.
 * @stored:             a stored table's file, with a reference
 * @copy:               of any other table, with a reference; NULL if its header is bad
 * @pos:                where the table is in @mapping
 * @inode:              of the file that the text was a private mapping of, or
 *                      NULL.  Only ever compared: no reference is held.
 * @pgoff:              the low bits of the text's first page in that file
 * @kind:               an &enum sframe_entry_kind
 * @state:              an &enum sframe_table_state, which a walk can change at any time
 * @is_suspended:       its text has a hole, which the process may be about to fill
 * @is_covered:         a stored entry has the same text
 * @covers:             it is such a stored entry
 * @is_presumed:        its text has been replaced, presumably by a copy
 */
struct sframe_entry {
	struct latch_tree_node	text_node;
	struct sframe_range	range;
	union {
		struct {
			struct rb_node	table_node;
			unsigned long	table_subtree_last;
		};
		struct rcu_head		rcu;
	};
	union {
		struct address_space	*mapping;
		struct sframe_stored	*stored;
		struct sframe_copy	*copy;
	};
	loff_t			pos;
	const void		*inode;
	u32			pgoff;
	u8			kind;
	u8			state;
	bool			is_suspended;
	bool			is_covered;
	bool			covers;
	bool			is_presumed;
};

/* Yields NULL if the task was killed while it waited. */
DEFINE_CLASS(sframe_write_lock, struct mm_struct *, _T ? mmap_write_unlock(_T) : (void)0,
	     mmap_write_lock_killable(mm) ? NULL : mm, struct mm_struct *mm);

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
struct sframe_entry *sframe_dup_entry(const struct sframe_entry *original);
void sframe_add_entry(struct sframe_registry *registry, struct sframe_entry *entry);
void sframe_suspend(struct sframe_registry *registry, struct sframe_entry *entry, bool suspend);
void sframe_remove_entry(struct sframe_registry *registry, struct sframe_entry *entry);
struct sframe_registry *sframe_new_registry(void);
void sframe_put_registry(struct sframe_registry *registry);
struct sframe_entry *sframe_find_entry(unsigned long addr, bool beneath, struct sframe_span *span);

/* sharing.c */
int sframe_own_registry(struct mm_struct *mm);
int sframe_own_registry_at(struct mm_struct *mm, unsigned long start, unsigned long end);
bool sframe_own_or_drop_registry(struct mm_struct *mm);

/* lifetime.c */
struct vm_area_struct *sframe_vma_across(struct mm_struct *mm, unsigned long start,
					 unsigned long end, vm_flags_t *flags);
void sframe_note_origin(struct sframe_entry *entry, struct vm_area_struct *text);

/* register.c and await.c; these act on the current address space, and take its lock. */
int sframe_make_entry(struct sframe_entry *new, const struct stacktrace_sframe *desc,
		      enum sframe_entry_kind kind);
int sframe_register(struct sframe_entry *new);
int sframe_unregister(unsigned long table_start);
int sframe_unregister_stored(unsigned long text_start, struct sframe_range *range);
int sframe_await_walk(void);

/* copier.c and requests.c */
struct sframe_file *sframe_find_file(const struct sframe_place *place);
void sframe_copy_table(struct file *file, loff_t pos, size_t size);
void sframe_ask_for_copy(unsigned long text, const struct sframe_place *place);

#endif /* _SFRAME_REGISTRY_H */
