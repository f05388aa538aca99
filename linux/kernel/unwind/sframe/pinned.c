// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Hold on to the pages of the tables that are being traced, and map them into the kernel.
 *
 * Every process that maps the file then has the table from its first sample on, without
 * a page fault or a user access, and finds the rules that the others have looked up.
 *
 * A pinned table has no reference to its file, and so keeps no file system mounted.  It
 * is known by the file's identity and time of change.  It goes when walks stop using it.
 *
 * Locking: changes are made under pinned_mutex, and walks search under RCU.
 */
#include <linux/folio_batch.h>
#include <linux/hash.h>
#include <linux/highmem.h>
#include <linux/pagemap.h>
#include <linux/rculist.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#include "generation.h"
#include "pinned.h"

/* A table goes after it has been unused for between one and two of these. */
#define IDLE_PERIOD	(5 * HZ)

/* No more of all memory is pinned. */
#define MEMORY_SHARE	32

/* These bound a search, which can run in NMI. */
#define CHAIN_BITS	10
#define MAX_CHAIN	8

/* Which state of which file.  An inode's memory can be reused for another. */
struct file_state {
	u64			ino;
	u64			generation;
	loff_t			size;
	struct timespec64	ctime;
};

/**
 * struct pinned_table - a table in a file
 * @node:       in a chain of pinned_tables
 * @mapping:    the file's; only ever compared
 * @pos:        where in the file the table starts
 * @size:       its size
 * @state:      that of the file, from before any of it was read
 * @generation: names the table
 * @is_used:    a walk has found it in this period
 * @table:      the table.  If its bytes are NULL, it could not be pinned, and this
 *              entry only keeps walks from asking again for a while.
 * @pages:      its pages
 * @nr_pages:   how many of those it has a reference to
 * @area:       where they are mapped, or NULL
 * @free_work:  frees it
 */
struct pinned_table {
	struct hlist_node		node;
	const struct address_space	*mapping;
	loff_t				pos;
	size_t				size;
	struct file_state		state;
	u64				generation;
	bool				is_used;
	struct sframe_resident_table	table;
	struct page			**pages;
	unsigned int			nr_pages;
	void				*area;
	struct rcu_work			free_work;
};

static struct hlist_head pinned_tables[1 << CHAIN_BITS];
static DEFINE_MUTEX(pinned_mutex);
static atomic_long_t nr_pinned_pages;

static void sframe_unpin_idle_tables(struct work_struct *work);
static DECLARE_DELAYED_WORK(idle_work, sframe_unpin_idle_tables);

static struct file_state state_of(const struct inode *inode)
{
	return (struct file_state){
		inode->i_ino, inode->i_generation, i_size_read(inode), inode_get_ctime(inode)
	};
}

static bool is_in_state(const struct inode *inode, const struct file_state *state)
{
	const struct file_state now = state_of(inode);

	return now.ino == state->ino && now.generation == state->generation &&
	       now.size == state->size && timespec64_equal(&now.ctime, &state->ctime);
}

static struct hlist_head *chain_of(const struct address_space *mapping, loff_t pos)
{
	return &pinned_tables[hash_64((unsigned long)mapping + pos, CHAIN_BITS)];
}

static struct pinned_table *find(const struct address_space *mapping, loff_t pos, size_t size)
{
	struct pinned_table *pinned;

	hlist_for_each_entry_rcu(pinned, chain_of(mapping, pos), node,
				 lockdep_is_held(&pinned_mutex))
		if (pinned->mapping == mapping && pinned->pos == pos && pinned->size == size)
			return pinned;
	return NULL;
}

/**
 * sframe_pinned_table - find a range's table in the kernel's address space
 * @memory:     gets a wish for the table, if it could be pinned and is not
 * @range:      a range that was found in this RCU reader
 * @generation: gets the name of the table
 *
 * Context: any, under RCU.
 *
 * Return: the table, which lasts until the epoch of the texts moves; or NULL.
 */
const struct sframe_resident_table *sframe_pinned_table(struct sframe_memory *memory,
							const struct sframe_range *range,
							u64 *generation)
{
	size_t size = range->table_end - range->table_start;
	struct address_space *mapping = range->table_file;
	struct pinned_table *pinned;

	if (!mapping || size > SFRAME_MAX_WANTED || mapping_writably_mapped(mapping) ||
	    !(range->is_held || sframe_table_is_as_in_file(range)))
		return NULL;

	guard(rcu)();
	pinned = find(mapping, range->table_pos, size);
	if (!pinned || !is_in_state(mapping->host, &pinned->state)) {
		sframe_wish_for_table(memory, range, range->table_start);
		return NULL;
	}
	if (!pinned->table.bytes)
		return NULL;

	if (!READ_ONCE(pinned->is_used))
		WRITE_ONCE(pinned->is_used, true);
	*generation = pinned->generation;
	return &pinned->table;
}

static unsigned int pages_needed(const struct pinned_table *pinned)
{
	return PFN_UP(offset_in_page(pinned->pos) + pinned->size);
}

static void put_pages(struct pinned_table *pinned)
{
	if (!pinned->pages)
		return;
	vunmap(pinned->area);
	release_pages(pinned->pages, pinned->nr_pages);
	kvfree(pinned->pages);
	pinned->pages = NULL;
	atomic_long_sub(pages_needed(pinned), &nr_pinned_pages);
}

/* A page that has to stay movable is copied. */
static struct page *hold_page(struct folio *folio, pgoff_t index)
{
	struct page *page = folio_file_page(folio, index), *copy;

	if (folio_is_longterm_pinnable(folio)) {
		folio_get(folio);
		return page;
	}
	copy = alloc_page(GFP_KERNEL | __GFP_NOWARN);
	if (copy)
		copy_highpage(copy, page);
	return copy;
}

static bool hold_folio(struct pinned_table *pinned, struct folio *folio)
{
	pgoff_t first = pinned->pos >> PAGE_SHIFT;
	pgoff_t end = min(folio_next_index(folio), first + pages_needed(pinned));

	if (!folio_contains(folio, first + pinned->nr_pages) || !folio_test_uptodate(folio) ||
	    folio_contain_hwpoisoned_page(folio))
		return false;
	for (; first + pinned->nr_pages < end; pinned->nr_pages++) {
		pinned->pages[pinned->nr_pages] = hold_page(folio, first + pinned->nr_pages);
		if (!pinned->pages[pinned->nr_pages])
			return false;
	}
	return true;
}

/* Return false if the page cache lacks a page. */
static bool hold_pages(struct pinned_table *pinned, struct address_space *mapping)
{
	pgoff_t next = pinned->pos >> PAGE_SHIFT, last = next + pages_needed(pinned) - 1;
	struct folio_batch batch;
	bool is_whole = true;

	folio_batch_init(&batch);
	while (is_whole && pinned->nr_pages < pages_needed(pinned)) {
		is_whole = filemap_get_folios(mapping, &next, last, &batch);
		for (unsigned int i = 0; is_whole && i < folio_batch_count(&batch); i++)
			is_whole = hold_folio(pinned, batch.folios[i]);
		release_pages(batch.folios, folio_batch_count(&batch));
		folio_batch_reinit(&batch);
		cond_resched();
	}
	return is_whole;
}

/* Return false if it may help to read the file first. */
static bool map_table(struct pinned_table *pinned, struct address_space *mapping)
{
	unsigned int count = pages_needed(pinned);
	bool is_in_memory;

	if (pinned->pos + pinned->size > pinned->state.size)
		return false;
	if (atomic_long_add_return(count, &nr_pinned_pages) <= totalram_pages() / MEMORY_SHARE)
		pinned->pages = kvmalloc_objs(*pinned->pages, count, GFP_KERNEL | __GFP_NOWARN);
	if (!pinned->pages) {
		atomic_long_sub(count, &nr_pinned_pages);
		return false;
	}

	is_in_memory = hold_pages(pinned, mapping);
	if (is_in_memory)
		pinned->area = vmap(pinned->pages, count, VM_MAP, PAGE_KERNEL_RO);
	if (!pinned->area || !sframe_open_resident(&pinned->table,
						   pinned->area + offset_in_page(pinned->pos),
						   pinned->size))
		put_pages(pinned);
	return is_in_memory;
}

static void free_table(struct pinned_table *pinned)
{
	put_pages(pinned);
	kfree(pinned);
}

static void sframe_unpin_table(struct work_struct *work)
{
	free_table(container_of(to_rcu_work(work), struct pinned_table, free_work));
}

static void unlist(struct pinned_table *pinned)
{
	hlist_del_rcu(&pinned->node);
	sframe_forget_texts();
	INIT_RCU_WORK(&pinned->free_work, sframe_unpin_table);
	queue_rcu_work(system_dfl_wq, &pinned->free_work);
}

static void sframe_unpin_idle_tables(struct work_struct *work)
{
	struct pinned_table *pinned;
	struct hlist_node *next;

	guard(mutex)(&pinned_mutex);
	for (unsigned int chain = 0; chain < ARRAY_SIZE(pinned_tables); chain++) {
		hlist_for_each_entry_safe(pinned, next, &pinned_tables[chain], node) {
			if (!READ_ONCE(pinned->is_used)) {
				unlist(pinned);
				continue;
			}
			WRITE_ONCE(pinned->is_used, false);
			queue_delayed_work(system_dfl_wq, &idle_work, IDLE_PERIOD);
		}
	}

	/* A walk marks a table as it describes a text. */
	sframe_forget_texts();
}

/* A second change in the same tick of the file system's clock would not show. */
static bool has_just_changed(struct inode *inode, const struct file_state *state)
{
	struct timespec64 now = current_time(inode);

	return timespec64_equal(&now, &state->ctime);
}

/* Return as sframe_pin_table() does. */
static bool add_table(struct address_space *mapping, loff_t pos, size_t size, bool is_last_try)
{
	struct pinned_table *pinned = kzalloc_obj(*pinned, GFP_KERNEL);
	bool is_in_memory;

	if (!pinned)
		return false;
	pinned->mapping = mapping;
	pinned->pos = pos;
	pinned->size = size;
	pinned->state = state_of(mapping->host);
	pinned->generation = sframe_new_generation();

	if (has_just_changed(mapping->host, &pinned->state)) {
		free_table(pinned);
		return false;
	}
	is_in_memory = map_table(pinned, mapping);
	if (!is_in_memory && !is_last_try) {
		free_table(pinned);
		return false;
	}

	pinned->is_used = pinned->table.bytes;
	hlist_add_head_rcu(&pinned->node, chain_of(mapping, pos));
	queue_delayed_work(system_dfl_wq, &idle_work, IDLE_PERIOD);
	return is_in_memory;
}

/**
 * sframe_pin_table - pin a table that a walk has wished for
 * @mapping:     of its file, which the caller keeps open
 * @pos:         where it starts
 * @size:        its size, at most %SFRAME_MAX_WANTED
 * @is_last_try: if it cannot be pinned now, walks are not to ask again for a while
 *
 * This waits for no page.
 *
 * Return: true if the table is known to be in memory.
 */
bool sframe_pin_table(struct address_space *mapping, long long pos, size_t size, bool is_last_try)
{
	struct pinned_table *old;

	guard(mutex)(&pinned_mutex);
	old = find(mapping, pos, size);
	if (old && is_in_state(mapping->host, &old->state))
		return old->table.bytes;
	if (old)
		unlist(old);
	return hlist_count_nodes(chain_of(mapping, pos)) < MAX_CHAIN &&
	       add_table(mapping, pos, size, is_last_try);
}
