// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * For each address space, which SFrame table describes which text.
 *
 * Nothing here reads a table.
 *
 * Locking: every change is made under the mmap write lock, so that checking a
 * range's mappings and adding it cannot race with munmap() or fork().  Walks
 * take no lock.  They search a latch tree under RCU, which gives the right
 * answer even in an interrupt that lands in the middle of a change.
 */
#include <linux/interval_tree_generic.h>
#include <linux/slab.h>

#include "registry.h"
#include "stored.h"

static struct kmem_cache *registry_cache __ro_after_init;
static struct kmem_cache *entry_cache __ro_after_init;

#define TABLE_START(entry)	((entry)->range.table_start)
#define TABLE_LAST(entry)	((entry)->range.table_end - 1)

INTERVAL_TREE_DEFINE(struct sframe_entry, table_node, unsigned long,
		     table_subtree_last, TABLE_START, TABLE_LAST, static __maybe_unused,
		     table_tree)

#define text_entry(node)	container_of(node, struct sframe_entry, text_node)

/* An entry goes after those that it equals, and a stored one is added last. */
static __always_inline bool text_less(struct latch_tree_node *a, struct latch_tree_node *b)
{
	return text_entry(a)->range.text_start < text_entry(b)->range.text_start;
}

/* Of two entries with one text, @beneath picks the lower.  Each on the way narrows @span. */
struct text_key {
	unsigned long		addr;
	bool			beneath;
	struct sframe_span	span;
};

static __always_inline int text_compare(void *key, struct latch_tree_node *node)
{
	const struct sframe_entry *entry = text_entry(node);
	struct text_key *text = key;

	if (!sframe_narrow(&text->span, text->addr, entry->range.text_start, entry->range.text_end))
		return text->addr < entry->range.text_start ? -1 : 1;
	return text->beneath ? -(entry->kind == SFRAME_STORED) : READ_ONCE(entry->is_covered);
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

/* Return an entry like @original, with its own references, that is in no registry; or NULL. */
struct sframe_entry *sframe_dup_entry(const struct sframe_entry *original)
{
	struct sframe_entry *entry = kmem_cache_alloc(entry_cache, GFP_KERNEL);

	if (!entry)
		return NULL;
	/* A walk can change the state meanwhile. */
	data_race(*entry = *original);
	entry->is_covered = false;
	entry->covers = false;
	if (entry->kind == SFRAME_STORED)
		atomic_inc(&entry->stored->users);
	else if (entry->kind == SFRAME_GENERATED && entry->copy)
		refcount_inc(&entry->copy->users);
	return entry;
}

/* Both outlast the RCU readers that have found @entry.  The vDSO's copy is never freed. */
static void put_table(struct sframe_entry *entry)
{
	if (entry->kind == SFRAME_STORED)
		sframe_put_stored(entry->stored);
	else if (entry->kind == SFRAME_GENERATED)
		sframe_put_copy(entry->copy);
}

static void count_entry(struct sframe_registry *registry, struct sframe_entry *entry, int change)
{
	unsigned int *count = entry->is_suspended ? &registry->nr_suspended : &registry->nr_live;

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
	WRITE_ONCE(lower->is_covered, covered);
	WRITE_ONCE(upper->covers, covered);
}

void sframe_add_entry(struct sframe_registry *registry, struct sframe_entry *entry)
{
	latch_tree_insert(&entry->text_node, &registry->by_text, &text_ops);
	if (entry->kind != SFRAME_STORED)
		table_tree_insert(entry, &registry->by_table);
	else if (entry_beneath(entry))
		set_covered(entry_beneath(entry), entry, true);
	count_entry(registry, entry, 1);
}

void sframe_suspend(struct sframe_registry *registry, struct sframe_entry *entry, bool suspend)
{
	count_entry(registry, entry, -1);
	WRITE_ONCE(entry->is_suspended, suspend);
	count_entry(registry, entry, 1);
}

void sframe_remove_entry(struct sframe_registry *registry, struct sframe_entry *entry)
{
	if (entry->is_covered)
		set_covered(entry, sframe_entry_after(entry), false);
	else if (entry->covers)
		set_covered(entry_beneath(entry), entry, false);
	latch_tree_erase(&entry->text_node, &registry->by_text, &text_ops);
	if (entry->kind != SFRAME_STORED)
		table_tree_remove(entry, &registry->by_table);
	count_entry(registry, entry, -1);
	put_table(entry);
	kfree_rcu(entry, rcu);
}

struct sframe_registry *sframe_new_registry(void)
{
	struct sframe_registry *registry = kmem_cache_zalloc(registry_cache, GFP_KERNEL);

	if (!registry)
		return NULL;
	seqcount_latch_init(&registry->by_text.seq);
	refcount_set(&registry->users, 1);
	return registry;
}

static void free_registry(struct sframe_registry *registry)
{
	struct sframe_entry *entry, *next;

	rbtree_postorder_for_each_entry_safe(entry, next, &registry->by_text.tree[0],
					     text_node.node[0]) {
		put_table(entry);
		if (registry->was_left)
			kfree_rcu(entry, rcu);
		else
			kmem_cache_free(entry_cache, entry);
		cond_resched();
	}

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

/*
 * Under RCU, in any context: return the current task's entry whose text has @addr, or the one
 * @beneath that.  Narrow @span to addresses that would give the same, even if that is NULL.
 */
struct sframe_entry *sframe_find_entry(unsigned long addr, bool beneath, struct sframe_span *span)
{
	struct text_key key = { addr, beneath, *span };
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

	*span = key.span;
	return node ? text_entry(node) : NULL;
}

static int __init sframe_registry_init(void)
{
	registry_cache = KMEM_CACHE(sframe_registry, SLAB_PANIC | SLAB_ACCOUNT);
	entry_cache = KMEM_CACHE(sframe_entry, SLAB_PANIC | SLAB_ACCOUNT);
	return 0;
}

/* Before the ELF loader is registered, which a core initcall does. */
pure_initcall(sframe_registry_init);
