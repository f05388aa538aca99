/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The files of stored tables.  See stored.c.
 */
#ifndef _SFRAME_STORED_H
#define _SFRAME_STORED_H

#include <linux/fs.h>
#include <linux/fs_pin.h>

/**
 * struct sframe_stored - the file of a stored table, as seen through one mount
 * @users:   how many entries have it, and one more while @pin is in place
 * @mapping: the file's, for walks to read under RCU; NULL once it has been let go
 * @path:    has a reference to the dentry until then, and never one to the mount
 * @node:    in the hash table by which all processes share it
 * @pin:     lets go of the file when the mount goes
 * @rcu:     for freeing it
 */
struct sframe_stored {
	atomic_t		users;
	struct address_space	*mapping;
	struct path		path;
	struct hlist_node	node;
	struct fs_pin		pin;
	struct rcu_head		rcu;
};

struct sframe_stored *sframe_get_stored(const struct path *directory, const char __user *name,
					loff_t *size);
void sframe_put_stored(struct sframe_stored *stored);
struct file *sframe_open_stored(struct sframe_stored *stored);

#endif /* _SFRAME_STORED_H */
