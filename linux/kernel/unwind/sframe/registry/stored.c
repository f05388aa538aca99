// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Stored tables: files of their own, which the loader names and nobody maps.
 *
 * Hardly any process is ever traced, so until one is, the kernel keeps only the file's
 * dentry, once for all who have the table.  That is enough for a first walk to find the
 * page cache.  It is no open file, and keeps no file system mounted or writable.
 *
 * Locking: stored_mutex is for the hash table and the paths.  A dput() can take any lock
 * of a file system, so neither that mutex nor an mmap lock is held for one.
 */
#include <linux/file.h>
#include <linux/mount.h>
#include <linux/namei.h>
#include <linux/slab.h>
#include <linux/stacktrace_setup.h>
#include <linux/workqueue.h>

#include "../tables/files.h"
#include "stored.h"

/* A file that no process has is kept for up to this long, since the next may want it. */
#define LINGER		(5 * HZ)

#define OPEN_FLAGS	(O_RDONLY | O_LARGEFILE | O_NOATIME | O_NONBLOCK)

static DEFINE_HASHTABLE(stored_files, 10);
static DEFINE_MUTEX(stored_mutex);

static void let_go(struct fs_pin *pin)
{
	struct sframe_stored *stored = container_of(pin, struct sframe_stored, pin);
	struct dentry *dentry = stored->path.dentry;

	scoped_guard(mutex, &stored_mutex) {
		hash_del(&stored->node);
		WRITE_ONCE(stored->mapping, NULL);
	}
	sframe_next_epoch();
	dput(dentry);
	pin_remove(pin);
	sframe_put_stored(stored);
}

/* Let go of the deleted files in @sb; or if that is NULL, of those that no process has. */
static void sweep(const struct super_block *sb)
{
	struct sframe_stored *stored;

	mutex_lock(&stored_mutex);
	for (unsigned int chain = 0; chain < HASH_SIZE(stored_files); chain++) {
again:
		hlist_for_each_entry(stored, &stored_files[chain], node) {
			const struct dentry *dentry = stored->path.dentry;

			if (sb ? dentry->d_sb != sb || !d_unlinked(dentry) :
				 atomic_read(&stored->users) > 1)
				continue;
			hash_del(&stored->node);
			rcu_read_lock();
			mutex_unlock(&stored_mutex);
			pin_kill(&stored->pin);
			mutex_lock(&stored_mutex);
			goto again;
		}
	}
	mutex_unlock(&stored_mutex);
}

/* A deleted file that is still in use would keep @sb from becoming read-only. */
void sframe_remount_readonly(struct super_block *sb)
{
	sweep(sb);
}

static void sframe_sweep_stored(struct work_struct *work)
{
	sweep(NULL);
}

static DECLARE_DELAYED_WORK(sweep_work, sframe_sweep_stored);

/* This does not sleep. */
void sframe_put_stored(struct sframe_stored *stored)
{
	int left = atomic_dec_return(&stored->users);

	if (left == 1)
		queue_delayed_work(system_dfl_wq, &sweep_work, LINGER);
	else if (!left)
		kfree_rcu(stored, rcu);
}

static struct sframe_stored *get_shared(const struct path *path, struct inode *inode)
{
	const unsigned long key = (unsigned long)path->dentry + (unsigned long)path->mnt;
	struct sframe_stored *stored;

	guard(mutex)(&stored_mutex);
	hash_for_each_possible(stored_files, stored, node, key) {
		if (path_equal(&stored->path, path)) {
			atomic_inc(&stored->users);
			return stored;
		}
	}

	stored = kzalloc_obj(*stored, GFP_KERNEL_ACCOUNT);
	if (!stored)
		return ERR_PTR(-ENOMEM);
	atomic_set(&stored->users, 2);
	stored->mapping = inode->i_mapping;
	stored->path = (struct path){ .mnt = path->mnt, .dentry = dget(path->dentry) };
	init_fs_pin(&stored->pin, let_go);
	pin_insert_mount(&stored->pin, path->mnt);
	hash_add(stored_files, &stored->node, key);
	return stored;
}

/*
 * A table shows only in stack traces, and one that everybody may read is no secret.
 * For any other, ask the security modules too, of which some judge only an open.
 */
static int check_access(const struct path *path)
{
	umode_t mode = d_inode(path->dentry)->i_mode;
	struct file *file;
	int err;

	if (!S_ISREG(mode))
		return S_ISLNK(mode) ? -ELOOP : -EINVAL;
	err = path_permission(path, MAY_READ);
	if (err || (mode & 0004))
		return err;
	file = dentry_open(path, OPEN_FLAGS, current_cred());
	if (IS_ERR(file))
		return PTR_ERR(file);
	fput(file);
	return 0;
}

/* Look @name up as if @directory were the root, and set @size to that of the file. */
struct sframe_stored *sframe_get_stored(const struct path *directory, const char __user *name,
					loff_t *size)
{
	struct path path __free(path_put) = {};
	char buffer[NAME_MAX + 1] __uninitialized;
	long err = strncpy_from_user(buffer, name, sizeof(buffer));
	struct inode *inode;

	if (err < 0 || err == sizeof(buffer))
		return ERR_PTR(err < 0 ? err : -ENAMETOOLONG);
	err = vfs_path_lookup(directory->dentry, directory->mnt, buffer, 0, &path) ?:
	      check_access(&path);
	if (err)
		return ERR_PTR(err);

	/* On overlayfs, the pages are those of a layer's inode. */
	inode = d_real_inode(path.dentry);
	*size = i_size_read(inode);
	return *size > U32_MAX ? ERR_PTR(-EINVAL) : get_shared(&path, inode);
}

/* The mount can be on its way out, so open the file through a clone.  Return NULL on failure. */
struct file *sframe_open_stored(struct sframe_stored *stored)
{
	struct path path __free(path_put) = {};
	struct address_space *mapping;
	struct file *file;

	scoped_guard(mutex, &stored_mutex) {
		struct vfsmount *mnt = stored->mapping ? mnt_clone_internal(&stored->path) : NULL;

		if (IS_ERR_OR_NULL(mnt))
			return NULL;
		path = (struct path){ .mnt = mnt, .dentry = dget(stored->path.dentry) };
	}

	/* The right to read it was checked when it was registered. */
	file = kernel_file_open(&path, OPEN_FLAGS, kernel_cred());
	if (IS_ERR(file))
		return NULL;

	/* overlayfs may have copied the file up since.  The dentry keeps both inodes. */
	mapping = d_real_inode(path.dentry)->i_mapping;
	guard(mutex)(&stored_mutex);
	if (stored->mapping)
		WRITE_ONCE(stored->mapping, mapping);
	return file;
}
