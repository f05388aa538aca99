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
 *
 * fork() shares a registry, and nobody changes a shared one: whoever needs to
 * takes a copy.  Its other threads can still be searching the original, so
 * that is then freed by RCU too.
 */
#include <linux/interval_tree_generic.h>
#include <linux/mm.h>
#include <linux/overflow.h>
#include <linux/rbtree_latch.h>
#include <linux/refcount.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "internal.h"

/**
 * struct sframe_registry - the registrations of one or more address spaces
 * @by_text:      text ranges are disjoint
 * @by_table:     tables can be shared, and can overlap
 * @generation:   names these ranges to the rule caches, until one of them ends
 * @nr_ranges:    how many there are
 * @users:        how many address spaces have it
 * @was_left:     one has given it up, whose threads may still be searching it
 * @target_start: where an mremap() that is under way will put text
 * @target_end:   the end of that, or 0
 * @rcu:          for freeing it
 */
struct sframe_registry {
	struct latch_tree_root	by_text;
	struct rb_root_cached	by_table;
	u64			generation;
	unsigned int		nr_ranges;
	refcount_t		users;
	bool			was_left;
	unsigned long		target_start;
	unsigned long		target_end;
	struct rcu_head		rcu;
};

struct sframe_entry {
	struct latch_tree_node	text_node;
	struct sframe_range	range;
	struct rb_node		table_node;
	unsigned long		table_subtree_last;
	struct rcu_head		rcu;
};

static struct kmem_cache *entry_cache __ro_after_init;
static atomic64_t last_generation;

#define TABLE_START(entry)	((entry)->range.table_start)
#define TABLE_LAST(entry)	((entry)->range.table_end - 1)

INTERVAL_TREE_DEFINE(struct sframe_entry, table_node, unsigned long,
		     table_subtree_last, TABLE_START, TABLE_LAST, static __maybe_unused,
		     table_tree)

static struct sframe_entry *text_entry(struct latch_tree_node *node)
{
	return container_of(node, struct sframe_entry, text_node);
}

static __always_inline bool text_less(struct latch_tree_node *a, struct latch_tree_node *b)
{
	return text_entry(a)->range.text_start < text_entry(b)->range.text_start;
}

/* Any range that overlaps it is a match. */
struct text_key {
	unsigned long	first;
	unsigned long	last;
};

static __always_inline int text_compare(void *key, struct latch_tree_node *node)
{
	const struct sframe_range *range = &text_entry(node)->range;
	const struct text_key *text = key;

	if (text->last < range->text_start)
		return -1;
	return text->first >= range->text_end;
}

static const struct latch_tree_ops text_ops = {
	.less = text_less,
	.comp = text_compare,
};

/* Writers, and readers that hold the mmap lock, use the latch's first copy. */
static struct sframe_entry *entry_of(struct rb_node *node)
{
	return rb_entry_safe(node, struct sframe_entry, text_node.node[0]);
}

static struct sframe_entry *next_entry(struct sframe_entry *entry)
{
	return entry_of(rb_next(&entry->text_node.node[0]));
}

/* Return the lowest entry whose text ends above @addr, or NULL. */
static struct sframe_entry *entry_from(struct sframe_registry *registry, unsigned long addr)
{
	struct rb_node *node = registry->by_text.tree[0].rb_node, *found = NULL;

	while (node) {
		if (entry_of(node)->range.text_end > addr) {
			found = node;
			node = node->rb_left;
		} else {
			node = node->rb_right;
		}
	}
	return entry_of(found);
}

static bool overlaps_text(struct sframe_registry *registry, unsigned long start, unsigned long end)
{
	struct sframe_entry *entry = entry_from(registry, start);

	return entry && entry->range.text_start < end;
}

/* No generation is used twice, so the rules that were cached under the old one are dead. */
static void next_generation(struct sframe_registry *registry)
{
	/* Pairs with the acquire in sframe_generation(). */
	smp_store_release(&registry->generation, atomic64_inc_return(&last_generation));
}

/* A walk can change the state of a registered range at any time. */
static void copy_range(struct sframe_range *to, const struct sframe_range *from)
{
	memcpy(to, from, offsetof(struct sframe_range, state));
	to->state = READ_ONCE(from->state);
}

static int add_entry(struct sframe_registry *registry, const struct sframe_range *range)
{
	struct sframe_entry *entry = kmem_cache_alloc(entry_cache, GFP_KERNEL);

	if (!entry)
		return -ENOMEM;

	copy_range(&entry->range, range);
	latch_tree_insert(&entry->text_node, &registry->by_text, &text_ops);
	table_tree_insert(entry, &registry->by_table);
	WRITE_ONCE(registry->nr_ranges, registry->nr_ranges + 1);
	return 0;
}

static void remove_entry(struct sframe_registry *registry, struct sframe_entry *entry)
{
	latch_tree_erase(&entry->text_node, &registry->by_text, &text_ops);
	table_tree_remove(entry, &registry->by_table);
	WRITE_ONCE(registry->nr_ranges, registry->nr_ranges - 1);
	next_generation(registry);
	kfree_rcu(entry, rcu);
}

static void put_registry(struct sframe_registry *registry)
{
	struct sframe_entry *entry, *next;

	if (!registry || !refcount_dec_and_test(&registry->users))
		return;
	rbtree_postorder_for_each_entry_safe(entry, next, &registry->by_table.rb_root,
					     table_node) {
		if (registry->was_left)
			kfree_rcu(entry, rcu);
		else
			kmem_cache_free(entry_cache, entry);
		cond_resched();
	}
	if (registry->was_left)
		kfree_rcu(registry, rcu);
	else
		kfree(registry);
}

static void replace_registry(struct mm_struct *mm, struct sframe_registry *registry)
{
	struct sframe_registry *old = mm->sframe;

	/* Pairs with the acquire in current_registry(). */
	smp_store_release(&mm->sframe, registry);
	if (old)
		WRITE_ONCE(old->was_left, true);
	put_registry(old);
}

/* @original is NULL for an empty one. */
static struct sframe_registry *copy_registry(struct sframe_registry *original)
{
	struct sframe_registry *registry = kzalloc_obj(*registry, GFP_KERNEL_ACCOUNT);
	struct sframe_entry *entry = original ? entry_from(original, 0) : NULL;

	if (!registry)
		return NULL;
	seqcount_latch_init(&registry->by_text.seq);
	refcount_set(&registry->users, 1);
	next_generation(registry);

	for (; entry; entry = next_entry(entry)) {
		if (add_entry(registry, &entry->range)) {
			put_registry(registry);
			return NULL;
		}
		cond_resched();
	}
	return registry;
}

/* Give @mm a registry that it may change.  Only its own fork() could share that again. */
static int own_registry(struct mm_struct *mm)
{
	struct sframe_registry *registry = mm->sframe;

	if (registry && refcount_read(&registry->users) == 1) {
		/* Pairs with put_registry(): whoever left has finished copying. */
		smp_acquire__after_ctrl_dep();
		return 0;
	}

	registry = copy_registry(registry);
	if (!registry)
		return -ENOMEM;
	replace_registry(mm, registry);
	return 0;
}

/* For callers that cannot fail.  Stale ranges would invent frames, so none is better. */
static bool own_or_drop_registry(struct mm_struct *mm)
{
	if (own_registry(mm))
		replace_registry(mm, NULL);
	return mm->sframe;
}

/* Is all of the range mapped?  If so, @flags are those that all of it has. */
static bool is_mapped(struct mm_struct *mm, unsigned long start, unsigned long end,
		      vm_flags_t *flags)
{
	*flags = VM_ACCESS_FLAGS;
	while (start < end) {
		struct vm_area_struct *vma = vma_lookup(mm, start);

		if (!vma)
			return false;
		*flags &= vma->vm_flags;
		start = vma->vm_end;
	}
	return true;
}

static int check_range(struct mm_struct *mm, const struct sframe_range *range)
{
	vm_flags_t table_flags, text_flags;

	if (!is_mapped(mm, range->table_start, range->table_end, &table_flags) ||
	    !(table_flags & VM_READ) ||
	    !is_mapped(mm, range->text_start, range->text_end, &text_flags))
		return -EFAULT;
	if (!(text_flags & VM_EXEC))
		return -EINVAL;

	if (!mm->sframe)
		return 0;
	if (overlaps_text(mm->sframe, range->text_start, range->text_end))
		return -EEXIST;
	return mm->sframe->nr_ranges == SFRAME_MAX_RANGES ? -ENOSPC : 0;
}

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
	return 0;
}

int sframe_register(const struct sframe_range *range)
{
	struct mm_struct *mm = current->mm;
	int err;

	if (mmap_write_lock_killable(mm))
		return -EINTR;
	err = check_range(mm, range) ?: own_registry(mm) ?: add_entry(mm->sframe, range);
	mmap_write_unlock(mm);
	return err;
}

static struct sframe_entry *find_table(struct sframe_registry *registry, unsigned long table_start)
{
	struct rb_node *node = registry->by_table.rb_root.rb_node;

	while (node) {
		struct sframe_entry *entry = rb_entry(node, struct sframe_entry, table_node);

		if (entry->range.table_start == table_start)
			return entry;
		node = table_start < entry->range.table_start ? node->rb_left : node->rb_right;
	}
	return NULL;
}

static int remove_table(struct mm_struct *mm, unsigned long table_start)
{
	struct sframe_entry *entry;

	if (!mm->sframe || !find_table(mm->sframe, table_start))
		return -ENOENT;
	if (own_registry(mm))
		return -ENOMEM;

	while ((entry = find_table(mm->sframe, table_start))) {
		remove_entry(mm->sframe, entry);
		cond_resched();
	}
	return 0;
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
	entry = mm->sframe ? entry_from(mm->sframe, addr) : NULL;
	return entry ? &entry->range : NULL;
}

static struct sframe_registry *current_registry(void)
{
	/* Pairs with the release in replace_registry(). */
	return smp_load_acquire(&current->mm->sframe);
}

unsigned int sframe_nr_ranges(void)
{
	struct sframe_registry *registry;

	guard(rcu)();
	registry = current_registry();
	return registry ? READ_ONCE(registry->nr_ranges) : 0;
}

/* Return 0 if there is no registry.  Safe in any context. */
u64 sframe_generation(void)
{
	struct sframe_registry *registry;

	guard(rcu)();
	registry = current_registry();
	/* Pairs with the release in next_generation(). */
	return registry ? smp_load_acquire(&registry->generation) : 0;
}

static struct sframe_entry *find_entry_rcu(unsigned long first, unsigned long last)
{
	struct text_key key = { first, last };
	struct sframe_registry *registry;
	struct latch_tree_node *node;

	do {
		registry = current_registry();
		if (!registry)
			return NULL;
		node = latch_tree_find(&key, &registry->by_text, &text_ops);
		/* A registry that this process has left can have another's ranges. */
		smp_rmb();
	} while (registry != current_registry());

	return node ? text_entry(node) : NULL;
}

/* Copy out the range whose text holds @addr.  Safe in any context. */
bool sframe_find_range(unsigned long addr, struct sframe_range *range)
{
	struct sframe_entry *entry;

	guard(rcu)();
	entry = find_entry_rcu(addr, addr);
	if (entry)
		copy_range(range, &entry->range);
	return entry;
}

/* Is any text between @start and @end registered?  Safe in any context. */
bool sframe_has_range(unsigned long start, unsigned long end)
{
	guard(rcu)();
	return find_entry_rcu(start, end - 1);
}

/* Note @state in the original of @range, if that is still registered. */
void sframe_record_state(const struct sframe_range *range, enum sframe_table_state state)
{
	struct sframe_entry *entry;

	guard(rcu)();
	entry = find_entry_rcu(range->text_start, range->text_start);
	if (entry && entry->range.table_start == range->table_start)
		WRITE_ONCE(entry->range.state, state);
}

/* Return the lowest entry whose text has a hole between @start and @end, or NULL. */
static struct sframe_entry *find_unmapped_text(struct mm_struct *mm, unsigned long start,
					       unsigned long end)
{
	struct sframe_entry *entry = entry_from(mm->sframe, start);
	vm_flags_t flags;

	for (; entry && entry->range.text_start < end; entry = next_entry(entry)) {
		if (!is_mapped(mm, max(start, entry->range.text_start),
			       min(end, entry->range.text_end), &flags))
			return entry;
		cond_resched();
	}
	return NULL;
}

static void remove_unmapped_text(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	struct sframe_entry *entry;

	if (!find_unmapped_text(mm, start, end) || !own_or_drop_registry(mm))
		return;
	while (start < end && (entry = find_unmapped_text(mm, start, end))) {
		start = entry->range.text_end;
		remove_entry(mm->sframe, entry);
		cond_resched();
	}
}

static void remove_unmapped_tables(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	struct sframe_entry *entry;

	if (!table_tree_iter_first(&mm->sframe->by_table, start, end - 1) ||
	    !own_or_drop_registry(mm))
		return;
	while ((entry = table_tree_iter_first(&mm->sframe->by_table, start, end - 1))) {
		remove_entry(mm->sframe, entry);
		cond_resched();
	}
}

/**
 * sframe_munmap - end the registrations that lose a mapping
 * @mm:    the address space, write-locked, whose VMA tree is already updated
 * @start: the start of what was unmapped or mapped over
 * @end:   its end
 *
 * Text that is replaced keeps its table, for programs that move their code to
 * huge pages.
 */
void sframe_munmap(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	if (!mm->sframe || start == end)
		return;
	mmap_assert_write_locked(mm);

	remove_unmapped_tables(mm, start, end);
	if (mm->sframe && (start < mm->sframe->target_start || end > mm->sframe->target_end))
		remove_unmapped_text(mm, start, end);
}

/*
 * Unlike mmap(), mremap() unmaps its target before it fills it.  Put off judging
 * the text there until sframe_end_move(); the write lock is held throughout.
 * A move of several mappings begins once for each, from the lowest.
 */
void sframe_begin_move(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	mmap_assert_write_locked(mm);
	if (!mm->sframe || !overlaps_text(mm->sframe, start, end) || !own_or_drop_registry(mm))
		return;
	if (!mm->sframe->target_end)
		mm->sframe->target_start = start;
	mm->sframe->target_end = end;
}

void sframe_end_move(struct mm_struct *mm)
{
	mmap_assert_write_locked(mm);
	/* A registry with a target is not shared, so it stays. */
	if (mm->sframe && mm->sframe->target_end) {
		remove_unmapped_text(mm, mm->sframe->target_start, mm->sframe->target_end);
		mm->sframe->target_end = 0;
	}
}

/* Both are write-locked. */
void sframe_dup_mm(struct mm_struct *mm, struct mm_struct *oldmm)
{
	mm->sframe = oldmm->sframe;
	if (mm->sframe)
		refcount_inc(&mm->sframe->users);
}

/* Tasks walk only their own stacks, so with no user left this one has no reader. */
void sframe_exit_mm(struct mm_struct *mm)
{
	put_registry(mm->sframe);
	mm->sframe = NULL;
}

static int __init sframe_registry_init(void)
{
	entry_cache = KMEM_CACHE(sframe_entry, SLAB_PANIC | SLAB_ACCOUNT);
	return 0;
}

/* Before the ELF loader is registered, which a core initcall does. */
pure_initcall(sframe_registry_init);
