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
#include <linux/interval_tree_generic.h>
#include <linux/mm.h>
#include <linux/overflow.h>
#include <linux/rbtree_latch.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "internal.h"

/* Text ranges are disjoint.  Tables can be shared, and can overlap. */
struct sframe_registry {
	struct latch_tree_root	by_text;
	struct rb_root_cached	by_table;
	unsigned int		nr_ranges;
	unsigned long		target_start;	/* Of an mremap() under way. */
	unsigned long		target_end;
};

struct sframe_entry {
	struct latch_tree_node	text_node;
	struct sframe_range	range;
	struct rb_node		table_node;
	unsigned long		table_subtree_last;
	struct rcu_head		rcu;
};

static struct kmem_cache *entry_cache __ro_after_init;

#define TABLE_START(entry)	((entry)->range.table_start)
#define TABLE_LAST(entry)	((entry)->range.table_end - 1)

INTERVAL_TREE_DEFINE(struct sframe_entry, table_node, unsigned long,
		     table_subtree_last, TABLE_START, TABLE_LAST, static, table_tree)

static struct sframe_entry *text_entry(struct latch_tree_node *node)
{
	return container_of(node, struct sframe_entry, text_node);
}

static __always_inline bool text_less(struct latch_tree_node *a, struct latch_tree_node *b)
{
	return text_entry(a)->range.text_start < text_entry(b)->range.text_start;
}

static __always_inline int text_compare(void *key, struct latch_tree_node *node)
{
	const struct sframe_range *range = &text_entry(node)->range;
	unsigned long addr = (unsigned long)key;

	if (addr < range->text_start)
		return -1;
	return addr >= range->text_end;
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

/* A registry, once made, stays until its address space goes. */
static struct sframe_registry *get_registry(struct mm_struct *mm)
{
	struct sframe_registry *registry = mm->sframe;

	if (registry)
		return registry;

	registry = kzalloc_obj(*registry, GFP_KERNEL_ACCOUNT);
	if (!registry)
		return NULL;
	seqcount_latch_init(&registry->by_text.seq);
	/* Pairs with the acquire in current_registry(). */
	smp_store_release(&mm->sframe, registry);
	return registry;
}

/* A walk can change the state of a registered range at any time. */
static void copy_range(struct sframe_range *to, const struct sframe_range *from)
{
	memcpy(to, from, offsetof(struct sframe_range, state));
	to->state = READ_ONCE(from->state);
}

static int add_entry(struct mm_struct *mm, const struct sframe_range *range)
{
	struct sframe_registry *registry = get_registry(mm);
	struct sframe_entry *entry;

	if (!registry)
		return -ENOMEM;
	if (registry->nr_ranges == SFRAME_MAX_RANGES)
		return -ENOSPC;

	entry = kmem_cache_alloc(entry_cache, GFP_KERNEL);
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
	kfree_rcu(entry, rcu);
}

/* Is all of the range mapped?  If so, @flags are those that all of it has. */
static bool is_mapped(struct mm_struct *mm, unsigned long start, unsigned long end,
		      vm_flags_t *flags)
{
	VMA_ITERATOR(vmi, mm, start);
	struct vm_area_struct *vma;

	*flags = VM_ACCESS_FLAGS;
	for_each_vma_range(vmi, vma, end) {
		if (vma->vm_start > start)
			break;
		*flags &= vma->vm_flags;
		start = vma->vm_end;
		if (start >= end)
			return true;
	}
	return false;
}

static int check_range(struct mm_struct *mm, const struct sframe_range *range)
{
	const struct sframe_range *neighbour;
	vm_flags_t table_flags, text_flags;

	if (!is_mapped(mm, range->table_start, range->table_end, &table_flags) ||
	    !(table_flags & VM_READ) ||
	    !is_mapped(mm, range->text_start, range->text_end, &text_flags))
		return -EFAULT;
	if (!(text_flags & VM_EXEC))
		return -EINVAL;

	neighbour = sframe_range_from(mm, range->text_start);
	return neighbour && neighbour->text_start < range->text_end ? -EEXIST : 0;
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
	err = check_range(mm, range) ?: add_entry(mm, range);
	mmap_write_unlock(mm);
	return err;
}

static int remove_table(struct sframe_registry *registry, unsigned long table_start)
{
	struct sframe_entry *entry, *next;
	int err = -ENOENT;

	for (entry = table_tree_iter_first(&registry->by_table, table_start, table_start);
	     entry; entry = next) {
		next = table_tree_iter_next(entry, table_start, table_start);
		if (entry->range.table_start == table_start) {
			remove_entry(registry, entry);
			err = 0;
		}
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
	err = mm->sframe ? remove_table(mm->sframe, table_start) : -ENOENT;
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
	/* Pairs with the release in get_registry(). */
	return smp_load_acquire(&current->mm->sframe);
}

unsigned int sframe_nr_ranges(void)
{
	struct sframe_registry *registry = current_registry();

	return registry ? READ_ONCE(registry->nr_ranges) : 0;
}

static struct sframe_entry *find_entry_rcu(unsigned long addr)
{
	struct sframe_registry *registry = current_registry();
	struct latch_tree_node *node;

	if (!registry)
		return NULL;
	node = latch_tree_find((void *)addr, &registry->by_text, &text_ops);
	return node ? text_entry(node) : NULL;
}

/* Copy out the range whose text holds @addr.  Safe in any context. */
bool sframe_find_range(unsigned long addr, struct sframe_range *range)
{
	struct sframe_entry *entry;

	guard(rcu)();
	entry = find_entry_rcu(addr);
	if (entry)
		copy_range(range, &entry->range);
	return entry;
}

/* Note @state in the original of @range, if that is still registered. */
void sframe_record_state(const struct sframe_range *range, enum sframe_table_state state)
{
	struct sframe_entry *entry;

	guard(rcu)();
	entry = find_entry_rcu(range->text_start);
	if (entry && entry->range.table_start == range->table_start)
		WRITE_ONCE(entry->range.state, state);
}

/* End the ranges whose text has a hole between @start and @end. */
static void remove_unmapped_text(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	struct sframe_entry *entry, *next;
	vm_flags_t flags;

	for (entry = entry_from(mm->sframe, start); entry && entry->range.text_start < end;
	     entry = next) {
		next = next_entry(entry);
		if (!is_mapped(mm, max(start, entry->range.text_start),
			       min(end, entry->range.text_end), &flags))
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
	struct sframe_registry *registry = mm->sframe;
	struct sframe_entry *entry;

	if (!registry || start == end)
		return;
	mmap_assert_write_locked(mm);

	while ((entry = table_tree_iter_first(&registry->by_table, start, end - 1))) {
		remove_entry(registry, entry);
		cond_resched();
	}
	if (start < registry->target_start || end > registry->target_end)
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
	if (!mm->sframe)
		return;
	if (!mm->sframe->target_end)
		mm->sframe->target_start = start;
	mm->sframe->target_end = end;
}

void sframe_end_move(struct mm_struct *mm)
{
	mmap_assert_write_locked(mm);
	if (mm->sframe && mm->sframe->target_end) {
		remove_unmapped_text(mm, mm->sframe->target_start, mm->sframe->target_end);
		mm->sframe->target_end = 0;
	}
}

/* Both are write-locked.  On failure, sframe_exit_mm() frees what was copied. */
int sframe_dup_mm(struct mm_struct *mm, struct mm_struct *oldmm)
{
	struct sframe_entry *entry;

	if (!oldmm->sframe)
		return 0;

	for (entry = entry_from(oldmm->sframe, 0); entry; entry = next_entry(entry)) {
		int err = add_entry(mm, &entry->range);

		if (err)
			return err;
		cond_resched();
	}
	return 0;
}

/* Tasks walk only their own stacks, so with no user left there is no reader. */
void sframe_exit_mm(struct mm_struct *mm)
{
	struct sframe_registry *registry = mm->sframe;
	struct sframe_entry *entry, *next;

	if (!registry)
		return;

	mm->sframe = NULL;
	rbtree_postorder_for_each_entry_safe(entry, next, &registry->by_table.rb_root,
					     table_node) {
		kmem_cache_free(entry_cache, entry);
		cond_resched();
	}
	kfree(registry);
}

static int __init sframe_registry_init(void)
{
	entry_cache = KMEM_CACHE(sframe_entry, SLAB_PANIC | SLAB_ACCOUNT);
	return 0;
}

/* Before the ELF loader is registered, which a core initcall does. */
pure_initcall(sframe_registry_init);
