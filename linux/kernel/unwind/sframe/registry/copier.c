// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Copy the registered tables that are being traced from their files, and free them afterwards.
 *
 * Every process that has the file then has the table from its first sample on, without a page
 * fault or a user access.  A copy has no reference to its file, so it keeps no file system
 * mounted; and it is made by reading, so it needs no page cache.
 *
 * Locking: copier_mutex is for the list and the size, and is not held for any read.
 */
#include <linux/fadvise.h>
#include <linux/pagemap.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>
#include <linux/workqueue.h>

#include "registry.h"

/* A copy goes after it has been unused for between one and two of these. */
#define IDLE_PERIOD	(5 * HZ)

/* The copies take no more of all memory. */
#define MEMORY_SHARE	32

/* This bounds a search, which can run in NMI. */
#define MAX_CHAIN	16

/* A longer piece of advice is cut to the device's read-ahead window. */
#define ADVICE_SIZE	(VM_READAHEAD_PAGES * PAGE_SIZE)
#define MAX_ADVISED	SZ_64M

/**
 * struct copied_table - a table in a file
 * @file:       what walks see of it.  Without a copy, that keeps them from asking for one,
 *              while it is being read and for a while after a failure.
 * @size:       the table's
 * @charge:     what its copy takes of the memory
 * @is_reading: it is not to be freed yet
 * @node:       in copied_tables
 * @rcu:        for freeing it
 */
struct copied_table {
	struct sframe_file	file;
	size_t			size;
	size_t			charge;
	bool			is_reading;
	struct list_head	node;
	struct rcu_head		rcu;
};

static LIST_HEAD(copied_tables);
static size_t total_charge;
static DEFINE_MUTEX(copier_mutex);

static void sframe_free_idle_copies(struct work_struct *work);
static DECLARE_DELAYED_WORK(idle_work, sframe_free_idle_copies);

#define table_of(member)	container_of(member, struct copied_table, file)

/* Under RCU, return what is listed for the table at @place as its file is now, or NULL. */
struct sframe_file *sframe_find_file(const struct sframe_place *place)
{
	struct sframe_file *file = NULL;

	while ((file = sframe_next_file(place->mapping, file)))
		if (file->pos == place->pos && table_of(file)->size == place->size &&
		    sframe_is_unchanged(file, place->mapping->host))
			break;
	return file;
}

static void remove_table(struct copied_table *table)
{
	sframe_unlist_file(&table->file);
	list_del(&table->node);
	total_charge -= table->charge;
	kfree_rcu(table, rcu);
}

static void sframe_free_idle_copies(struct work_struct *work)
{
	struct copied_table *table, *next;

	guard(mutex)(&copier_mutex);
	list_for_each_entry_safe(table, next, &copied_tables, node) {
		if (!table->is_reading && !READ_ONCE(table->file.is_used)) {
			remove_table(table);
			continue;
		}
		WRITE_ONCE(table->file.is_used, false);
		queue_delayed_work(system_dfl_wq, &idle_work, IDLE_PERIOD);
	}

	/* A walk marks a copy only as it finds a region. */
	sframe_next_epoch();
}

/* Remove what is stale in the chain of @mapping, and return whether that has room. */
static bool make_room(const struct address_space *mapping)
{
	struct sframe_file *file;
	unsigned int count = 0;

	guard(rcu)();
	hash_for_each_possible_rcu(sframe_files, file, node, (unsigned long)mapping) {
		if (file->pos == SFRAME_LENT)
			continue;
		if (READ_ONCE(file->is_stale) && !table_of(file)->is_reading)
			remove_table(table_of(file));
		else
			count++;
	}
	return count < MAX_CHAIN;
}

/* Return a new table that is to be read, or NULL. */
static struct copied_table *add_table(const struct sframe_place *place)
{
	size_t charge = sframe_copy_footprint(place->size);
	struct copied_table *table;

	guard(mutex)(&copier_mutex);
	scoped_guard(rcu)
		if (sframe_find_file(place))
			return NULL;
	table = make_room(place->mapping) ? kzalloc_obj(*table, GFP_KERNEL) : NULL;
	if (!table)
		return NULL;

	table->size = place->size;
	table->is_reading = true;
	if (place->size <= SFRAME_MAX_COPY_SIZE &&
	    total_charge + charge <= (totalram_pages() << PAGE_SHIFT) / MEMORY_SHARE)
		table->charge = charge;
	total_charge += table->charge;
	list_add(&table->node, &copied_tables);
	if (!sframe_list_file(&table->file, place->mapping->host, place->pos))
		sframe_mark_stale(&table->file);
	queue_delayed_work(system_dfl_wq, &idle_work, IDLE_PERIOD);
	return table;
}

static bool read_all(struct file *file, loff_t pos, u8 *bytes, size_t size)
{
	while (size) {
		ssize_t done = __kernel_read(file, bytes, size, &pos);

		if (done <= 0)
			return false;
		bytes += done;
		size -= done;
	}
	return true;
}

/* Return a checked copy, or NULL.  Without room for one, walks are left with the page cache. */
static struct sframe_copy *read_table(struct file *file, const struct copied_table *table)
{
	const gfp_t gfp = GFP_KERNEL_ACCOUNT | __GFP_NORETRY;
	struct sframe_copy *copy = table->charge ? sframe_alloc_copy(table->size, 0, gfp) : NULL;

	if (copy && read_all(file, table->file.pos, copy->bytes, copy->size) &&
	    sframe_check_copy(copy))
		return copy;

	for (size_t at = 0; !copy && at < min(table->size, MAX_ADVISED); at += ADVICE_SIZE) {
		vfs_fadvise(file, table->file.pos + at, min(table->size - at, ADVICE_SIZE),
			    POSIX_FADV_WILLNEED);
		cond_resched();
	}
	sframe_put_copy(copy);
	return NULL;
}

/* Let a write end that has moved the time already.  Return false if the next might not move it. */
static bool is_at_rest(struct inode *inode, const struct sframe_file *state)
{
	struct timespec64 now = current_time(inode);

	if (inode_lock_shared_killable(inode))
		return false;
	inode_unlock_shared(inode);
	return !timespec64_equal(&now, &state->time);
}

static bool is_being_read(const struct sframe_place *place)
{
	struct sframe_file *file;

	guard(rcu)();
	file = sframe_find_file(place);
	return file && READ_ONCE(table_of(file)->is_reading);
}

/* Copy the table of @size bytes at @pos in @file, or wait for whoever is doing so. */
void sframe_copy_table(struct file *file, loff_t pos, size_t size)
{
	struct inode *inode = d_real_inode(file->f_path.dentry);
	const struct sframe_place place = { .size = size, .mapping = inode->i_mapping, .pos = pos };
	struct copied_table *table = add_table(&place);
	struct sframe_copy *copy;

	if (!table) {
		wait_var_event_killable(&copied_tables, !is_being_read(&place));
		return;
	}

	/* Even a table that cannot be kept is read, which brings it into the page cache. */
	if (!is_at_rest(inode, &table->file))
		sframe_mark_stale(&table->file);
	copy = read_table(file, table);
	if (d_real_inode(file->f_path.dentry) != inode || fatal_signal_pending(current))
		sframe_mark_stale(&table->file);

	scoped_guard(mutex, &copier_mutex) {
		WRITE_ONCE(table->is_reading, false);
		if (!sframe_is_unchanged(&table->file, inode)) {
			sframe_put_copy(copy);
			remove_table(table);
		} else if (copy) {
			WRITE_ONCE(table->file.is_used, true);
			sframe_give_copy(&table->file, copy);
		} else {
			total_charge -= table->charge;
			table->charge = 0;
		}
	}
	/* The waiters' condition has been written first. */
	smp_mb();
	wake_up_var(&copied_tables);
}
