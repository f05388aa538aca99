// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * For each address space, which SFrame table describes which text.
 *
 * The registry holds addresses only, and never touches a table.
 *
 * Locking: every change is made under the mmap write lock, so that checking a
 * range's mappings and adding it cannot race with munmap() or fork().  Walks
 * take no lock.  They search a latch tree under RCU, which gives the right
 * answer even in an interrupt that lands in the middle of a change, and copy
 * the range out, so that they hold nothing while they fault on user memory.
 */
#include <linux/file.h>
#include <linux/interval_tree_generic.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "generation.h"
#include "ranges.h"
#include "registry.h"

static struct kmem_cache *registry_cache __ro_after_init;
static struct kmem_cache *entry_cache __ro_after_init;

#define TABLE_START(entry)	((entry)->range.table_start)
#define TABLE_LAST(entry)	((entry)->range.table_end - 1)

INTERVAL_TREE_DEFINE(struct sframe_entry, table_node, unsigned long,
		     table_subtree_last, TABLE_START, TABLE_LAST, static __maybe_unused,
		     table_tree)

static struct sframe_entry *text_entry(struct latch_tree_node *node)
{
	return container_of(node, struct sframe_entry, text_node);
}

/* An entry goes after those that it equals, and a stored one is added last. */
static __always_inline bool text_less(struct latch_tree_node *a, struct latch_tree_node *b)
{
	return text_entry(a)->range.text_start < text_entry(b)->range.text_start;
}

/* Any range that overlaps it is a match.  Of two with one text, @beneath picks the lower. */
struct text_key {
	unsigned long	first;
	unsigned long	last;
	bool		beneath;
};

static __always_inline int text_compare(void *key, struct latch_tree_node *node)
{
	const struct sframe_entry *entry = text_entry(node);
	const struct text_key *text = key;

	if (text->last < entry->range.text_start)
		return -1;
	if (text->first >= entry->range.text_end)
		return 1;
	return text->beneath ? -entry->stored : READ_ONCE(entry->covered);
}

static const struct latch_tree_ops text_ops = {
	.less = text_less,
	.comp = text_compare,
};

static struct sframe_entry *entry_in_tree_from(struct sframe_registry *registry, unsigned long addr)
{
	struct rb_node *node = registry->by_text.tree[0].rb_node, *found = NULL;

	while (node) {
		if (sframe_entry_of(node)->range.text_end > addr) {
			found = node;
			node = node->rb_left;
		} else {
			node = node->rb_right;
		}
	}
	return sframe_entry_of(found);
}

/* Return the lowest entry whose text ends above @addr, or NULL. */
struct sframe_entry *sframe_entry_from(struct sframe_registry *registry, unsigned long addr)
{
	struct sframe_entry *own = entry_in_tree_from(registry, addr), *shared;

	shared = registry->base ? entry_in_tree_from(registry->base, addr) : NULL;
	return shared && (!own || shared->range.text_start < own->range.text_start) ? shared : own;
}

struct sframe_entry *sframe_next_entry(struct sframe_registry *registry, struct sframe_entry *entry)
{
	struct sframe_entry *next = sframe_entry_after(entry);

	/* While a generated entry is being replaced, its text overlaps that of the next. */
	if (!registry->base || (next && next->range.text_start < entry->range.text_end))
		return next;
	return sframe_entry_from(registry, entry->range.text_end);
}

/*
 * These go through the entries whose tables overlap @start to @end, by the table's start.
 * If there is a base, they give the entries of only one of the two.
 */
struct sframe_entry *sframe_first_table(struct sframe_registry *registry, unsigned long start,
					unsigned long end)
{
	struct sframe_entry *entry = table_tree_iter_first(&registry->by_table, start, end - 1);

	if (entry || !registry->base)
		return entry;
	return table_tree_iter_first(&registry->base->by_table, start, end - 1);
}

struct sframe_entry *sframe_next_table(struct sframe_entry *entry, unsigned long start,
				       unsigned long end)
{
	return table_tree_iter_next(entry, start, end - 1);
}

/* A walk can change the state of a registered range at any time. */
static void copy_range(struct sframe_range *to, const struct sframe_range *from)
{
	memcpy(to, from, offsetof(struct sframe_range, table_file));
	to->table_file = READ_ONCE(from->table_file);
	to->state = READ_ONCE(from->state);
	to->has_beneath = READ_ONCE(from->has_beneath);
	to->is_generated = from->is_generated;
	to->is_held = from->is_held;
}

/* Return an entry that is in no registry yet, or NULL. */
struct sframe_entry *sframe_copy_entry(const struct sframe_entry *original)
{
	struct sframe_entry *entry = kmem_cache_alloc(entry_cache, GFP_KERNEL);

	if (!entry)
		return NULL;
	copy_range(&entry->range, &original->range);
	entry->file = original->file ? get_file(original->file) : NULL;
	entry->inode = original->inode;
	entry->pgoff = original->pgoff;
	entry->phase = original->phase;
	entry->stored = original->stored;
	entry->covered = false;
	entry->presumed = original->presumed;
	return entry;
}

static void count_entry(struct sframe_registry *registry, struct sframe_entry *entry, int change)
{
	unsigned int *count = &registry->nr_entries[entry->phase];

	WRITE_ONCE(*count, *count + change);
}

/* Return the entry that the stored @upper lies over, or NULL. */
static struct sframe_entry *entry_beneath(struct sframe_entry *upper)
{
	struct sframe_entry *entry = sframe_entry_of(rb_prev(&upper->text_node.node[0]));

	return entry && entry->range.text_start == upper->range.text_start ? entry : NULL;
}

/* A search goes past a covered entry, so one is marked only while both are in the tree. */
static void set_covered(struct sframe_entry *lower, struct sframe_entry *upper, bool covered)
{
	WRITE_ONCE(lower->covered, covered);
	WRITE_ONCE(upper->range.has_beneath, covered);
}

static void add_text(struct sframe_registry *registry, struct sframe_entry *entry)
{
	struct sframe_entry *lower;

	latch_tree_insert(&entry->text_node, &registry->by_text, &text_ops);
	lower = entry->stored ? entry_beneath(entry) : NULL;
	if (lower) {
		set_covered(lower, entry, true);
		sframe_next_generation(registry);
	}
}

static void remove_text(struct sframe_registry *registry, struct sframe_entry *entry)
{
	if (entry->covered)
		set_covered(entry, sframe_entry_after(entry), false);
	else if (entry->range.has_beneath)
		set_covered(entry_beneath(entry), entry, false);
	latch_tree_erase(&entry->text_node, &registry->by_text, &text_ops);
}

void sframe_add_entry(struct sframe_registry *registry, struct sframe_entry *entry)
{
	if (entry->phase != SFRAME_ORPHANED)
		add_text(registry, entry);
	if (!entry->file)
		table_tree_insert(entry, &registry->by_table);
	if (sframe_is_handed_over(entry))
		list_add(&entry->stored_node, &registry->stored);
	count_entry(registry, entry, 1);
}

/* Only an entry whose table was handed over can become an orphan, and it stays one. */
void sframe_set_phase(struct sframe_registry *registry, struct sframe_entry *entry,
		      enum sframe_phase phase)
{
	if (phase == SFRAME_ORPHANED) {
		remove_text(registry, entry);
		list_move_tail(&entry->stored_node, &registry->stored);
	}
	count_entry(registry, entry, -1);
	WRITE_ONCE(entry->phase, phase);
	count_entry(registry, entry, 1);
	sframe_next_generation(registry);
}

/* Walks can no longer find @entry, but one may just have.  See sframe_get_held_file(). */
static void put_file(struct sframe_entry *entry)
{
	struct file *file = entry->file;

	if (file) {
		WRITE_ONCE(entry->file, NULL);
		fput(file);
	}
}

/* The same as sframe_remove_entry(), where the rules that were cached from it still hold. */
void sframe_retire_entry(struct sframe_registry *registry, struct sframe_entry *entry)
{
	if (entry->phase != SFRAME_ORPHANED)
		remove_text(registry, entry);
	if (!entry->file)
		table_tree_remove(entry, &registry->by_table);
	if (sframe_is_handed_over(entry))
		list_del(&entry->stored_node);
	count_entry(registry, entry, -1);
	put_file(entry);
	kfree_rcu(entry, rcu);
}

/* This leaves a stored table mapped; see sframe_end_entry(). */
void sframe_remove_entry(struct sframe_registry *registry, struct sframe_entry *entry)
{
	sframe_retire_entry(registry, entry);
	sframe_next_generation(registry);
}

struct sframe_registry *sframe_new_registry(void)
{
	struct sframe_registry *registry = kmem_cache_zalloc(registry_cache, GFP_KERNEL);

	if (!registry)
		return NULL;
	seqcount_latch_init(&registry->by_text.seq);
	INIT_LIST_HEAD(&registry->stored);
	refcount_set(&registry->users, 1);
	sframe_next_generation(registry);
	return registry;
}

static void free_entry(const struct sframe_registry *registry, struct sframe_entry *entry)
{
	put_file(entry);
	if (registry->was_left)
		kfree_rcu(entry, rcu);
	else
		kmem_cache_free(entry_cache, entry);
	cond_resched();
}

static void free_registry(struct sframe_registry *registry)
{
	struct sframe_entry *entry, *next;

	list_for_each_entry_safe(entry, next, &registry->stored, stored_node)
		if (entry->phase == SFRAME_ORPHANED)
			free_entry(registry, entry);
	rbtree_postorder_for_each_entry_safe(entry, next, &registry->by_text.tree[0],
					     text_node.node[0])
		free_entry(registry, entry);

	if (registry->was_left)
		kfree_rcu(registry, rcu);
	else
		kmem_cache_free(registry_cache, registry);
}

void sframe_put_registry(struct sframe_registry *registry)
{
	while (registry && refcount_dec_and_test(&registry->users)) {
		struct sframe_registry *base = registry->base;

		free_registry(registry);
		registry = base;
	}
}

/**
 * sframe_range_from - find the lowest range whose text ends above an address
 * @mm:   the address space, with its mmap lock held
 * @addr: the address
 *
 * Return: the range, valid while the lock is held, or NULL.
 */
struct sframe_range *sframe_range_from(struct mm_struct *mm, unsigned long addr)
{
	struct sframe_entry *entry;

	mmap_assert_locked(mm);
	entry = mm->sframe ? sframe_entry_from(mm->sframe, addr) : NULL;
	while (entry && (entry->covered || entry->phase != SFRAME_LIVE))
		entry = sframe_next_entry(mm->sframe, entry);
	return entry ? &entry->range : NULL;
}

unsigned int sframe_nr_ranges(void)
{
	struct sframe_registry *registry;

	guard(rcu)();
	registry = sframe_current_registry();
	return registry ? READ_ONCE(registry->nr_entries[SFRAME_LIVE]) : 0;
}

static struct sframe_entry *find_entry_rcu(unsigned long first, unsigned long last, bool beneath)
{
	struct text_key key = { first, last, beneath };
	struct sframe_registry *registry;
	struct latch_tree_node *node;

	do {
		registry = sframe_current_registry();
		if (!registry)
			return NULL;
		node = latch_tree_find(&key, &registry->by_text, &text_ops);
		if (!node && registry->base)
			node = latch_tree_find(&key, &registry->base->by_text, &text_ops);
		/* A registry that this process has left can have another's ranges. */
		smp_rmb();
	} while (registry != sframe_current_registry());

	return node ? text_entry(node) : NULL;
}

static bool find_range(unsigned long addr, bool beneath, struct sframe_range *range)
{
	struct sframe_entry *entry;

	guard(rcu)();
	entry = find_entry_rcu(addr, addr, beneath);
	if (!entry || READ_ONCE(entry->phase) != SFRAME_LIVE)
		return false;
	copy_range(range, &entry->range);
	return true;
}

/* Copy out the range whose text holds @addr.  Safe in any context. */
bool sframe_find_range(unsigned long addr, struct sframe_range *range)
{
	return find_range(addr, false, range);
}

/* The same for the range beneath that one, if its @has_beneath was set. */
bool sframe_find_range_beneath(unsigned long addr, struct sframe_range *range)
{
	return find_range(addr, true, range);
}

/*
 * May any text between @start and @end be registered?  A suspended range counts,
 * since it can hide a live one from the search.  Safe in any context.
 */
bool sframe_has_range(unsigned long start, unsigned long end)
{
	guard(rcu)();
	return find_entry_rcu(start, end - 1, false);
}

/* Is the generated @range, which a walk has copied out, still the one for @addr? */
bool sframe_is_current(const struct sframe_range *range, unsigned long addr)
{
	struct sframe_entry *entry;

	/* Whatever the caller has read of the table, it has read before this. */
	smp_rmb();
	guard(rcu)();
	entry = find_entry_rcu(addr, addr, false);
	return entry && entry->range.is_generated && entry->range.serial == range->serial;
}

/* Return the file of the held table for the text at @addr, with a reference; or NULL. */
struct file *sframe_get_held_file(unsigned long addr)
{
	struct sframe_entry *entry;

	guard(rcu)();
	entry = find_entry_rcu(addr, addr, false);
	return entry ? get_file_rcu((struct file __rcu **)&entry->file) : NULL;
}

/* Note @state in the original of @range, if that is still registered. */
void sframe_record_state(const struct sframe_range *range, enum sframe_table_state state)
{
	struct sframe_entry *entry;

	guard(rcu)();
	entry = find_entry_rcu(range->text_start, range->text_start, false);
	if (entry && entry->range.table_start != range->table_start)
		entry = find_entry_rcu(range->text_start, range->text_start, true);
	if (entry && entry->range.table_start == range->table_start)
		WRITE_ONCE(entry->range.state, state);
}

static int __init sframe_registry_init(void)
{
	registry_cache = KMEM_CACHE(sframe_registry, SLAB_PANIC | SLAB_ACCOUNT);
	entry_cache = KMEM_CACHE(sframe_entry, SLAB_PANIC | SLAB_ACCOUNT);
	return 0;
}

/* Before the ELF loader is registered, which a core initcall does. */
pure_initcall(sframe_registry_init);
