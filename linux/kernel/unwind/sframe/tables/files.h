/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The files that the kernel has copies of tables for.  See files.c.
 */
#ifndef _SFRAME_FILES_H
#define _SFRAME_FILES_H

#include <linux/fs.h>
#include <linux/hashtable.h>
#include <linux/jump_label.h>

#include "copy.h"

#define SFRAME_FILE_HASH_BITS	12

/* The position of a table that is lent, and so lies nowhere in its file. */
#define SFRAME_LENT		(-1LL)

/**
 * struct sframe_file - one state of a file, and the copy of a table for it
 * @node:       in sframe_files, while it is listed
 * @mapping:    the file's, which is the key.  Unless the table is lent, this is only ever
 *              compared: nothing keeps the inode, whose memory can be reused for another.
 * @pos:        where in the file the table starts, or %SFRAME_LENT
 * @copy:       NULL while there is none
 * @ino:        the inode's number, from before any of the file was read
 * @generation: likewise
 * @size:       likewise
 * @time:       likewise: that of modification if the table is lent, and else that of change
 * @is_stale:   the file may have changed since; this is never cleared
 * @is_used:    a walk has found it, since its owner last cleared this
 * @went_stale: NULL, or tells its owner so, once and in any context
 */
struct sframe_file {
	struct hlist_node		node;
	struct address_space		*mapping;
	loff_t				pos;
	struct sframe_copy __rcu	*copy;
	u64				ino;
	u32				generation;
	loff_t				size;
	struct timespec64		time;
	int				is_stale;
	bool				is_used;
	void				(*went_stale)(struct sframe_file *file);
};

extern DECLARE_HASHTABLE(sframe_files, SFRAME_FILE_HASH_BITS);
extern atomic_t sframe_nr_files;
extern atomic64_t sframe_epoch;
extern atomic_t sframe_nr_watchers;

DECLARE_STATIC_KEY_FALSE(sframe_lending);

struct sframe_file *sframe_next_file(const struct address_space *mapping, struct sframe_file *file);
void sframe_next_epoch(void);
bool sframe_list_file(struct sframe_file *file, struct inode *inode, loff_t pos);
void sframe_unlist_file(struct sframe_file *file);
void sframe_give_copy(struct sframe_file *file, struct sframe_copy *copy);
void sframe_mark_stale(struct sframe_file *file);
bool sframe_is_unchanged(struct sframe_file *file, const struct inode *inode);
void sframe_note_mapping(struct vm_area_struct *vma);

#endif /* _SFRAME_FILES_H */
