// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Find the copies for a file, and notice when the file has changed.
 *
 * All who run a file share its copy, and the rules that are cached from that.  A copy is
 * read from the file itself or lent by a tracer, so no process can plant a rule on another.
 *
 * No one sign shows every change.  A write moves the file's times, which are compared when
 * it is looked up.  A store through a shared mapping need not, so making such a mapping
 * counts as a change.
 *
 * Locking: walks search under RCU.  The owner of each entry keeps its changes in order.
 */
#include <linux/mm.h>

#include "files.h"

DEFINE_HASHTABLE(sframe_files, SFRAME_FILE_HASH_BITS);
static DEFINE_SPINLOCK(files_lock);
atomic_t sframe_nr_files __read_mostly;

/* This moves when a file gains or loses a copy, and before an RCU grace period frees either. */
atomic64_t sframe_epoch __read_mostly;

/* On while there is a lender. */
DEFINE_STATIC_KEY_FALSE(sframe_lending);

/* How many lenders read misses. */
atomic_t sframe_nr_watchers __read_mostly;

void sframe_next_epoch(void)
{
	/* Pairs with the acquire in sframe_take_stamp(). */
	atomic64_inc_return_release(&sframe_epoch);
}

/* Under RCU, return what is listed for @mapping after @file, or first if that is NULL. */
struct sframe_file *sframe_next_file(const struct address_space *mapping, struct sframe_file *file)
{
	struct hlist_head *chain = &sframe_files[hash_ptr(mapping, SFRAME_FILE_HASH_BITS)];

	do {
		struct hlist_node **link = file ? &file->node.next : &chain->first;

		file = hlist_entry_safe(READ_ONCE(*link), struct sframe_file, node);
	} while (file && file->mapping != mapping);
	return file;
}

static struct timespec64 time_of(const struct inode *inode, loff_t pos)
{
	/* A tracer's own hard link must not end a loan. */
	return pos == SFRAME_LENT ? inode_get_mtime(inode) : inode_get_ctime(inode);
}

/* List @file with the state of @inode.  Return false if a mapping can write to that. */
bool sframe_list_file(struct sframe_file *file, struct inode *inode, loff_t pos)
{
	file->mapping = inode->i_mapping;
	file->pos = pos;
	file->ino = inode->i_ino;
	file->generation = inode->i_generation;
	file->size = i_size_read(inode);
	file->time = time_of(inode, pos);
	scoped_guard(spinlock, &files_lock)
		hash_add_rcu(sframe_files, &file->node, (unsigned long)file->mapping);
	atomic_inc(&sframe_nr_files);

	/* Either this sees a new mapping, or that sees @file; mapping_map_writable() pairs. */
	smp_mb__after_atomic();
	return !mapping_writably_mapped(file->mapping);
}

/* This puts the copy.  @file itself must outlast an RCU grace period. */
void sframe_unlist_file(struct sframe_file *file)
{
	scoped_guard(spinlock, &files_lock)
		hash_del_rcu(&file->node);
	atomic_dec(&sframe_nr_files);
	sframe_give_copy(file, NULL);
}

/* @file takes over the caller's reference to @copy, in place of any that it has. */
void sframe_give_copy(struct sframe_file *file, struct sframe_copy *copy)
{
	struct sframe_copy *old = rcu_replace_pointer(file->copy, copy, true);

	if (old || copy)
		sframe_next_epoch();
	sframe_put_copy(old);
}

/* Safe in any context. */
void sframe_mark_stale(struct sframe_file *file)
{
	if (xchg(&file->is_stale, true))
		return;
	sframe_next_epoch();
	if (file->went_stale)
		file->went_stale(file);
}

/* Is @inode, which has @file's mapping, as it was when that was listed?  Safe in any context. */
bool sframe_is_unchanged(struct sframe_file *file, const struct inode *inode)
{
	struct timespec64 time = time_of(inode, file->pos);

	if (READ_ONCE(file->is_stale))
		return false;
	if (timespec64_equal(&time, &file->time) && i_size_read(inode) == file->size &&
	    inode->i_ino == file->ino && inode->i_generation == file->generation)
		return true;
	sframe_mark_stale(file);
	return false;
}

/* Call this under the mmap lock, once there is a new mapping.  @vma can be NULL. */
void sframe_note_mapping(struct vm_area_struct *vma)
{
	struct sframe_file *file = NULL;

	if (!vma || !vma->vm_file || !vma_is_shared_maywrite(vma))
		return;
	guard(rcu)();
	while ((file = sframe_next_file(vma->vm_file->f_mapping, file)))
		sframe_mark_stale(file);
}
