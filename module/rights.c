// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Reach another task with the rights that the system call asks for.  The kernel exports
 * none of its functions for that.
 */
#include <linux/magic.h>
#include <linux/namei.h>
#include <linux/pid_namespace.h>
#include <linux/proc_fs.h>
#include <linux/sched/signal.h>

struct task_struct *sframe_find_get_task(pid_t nr)
{
	guard(rcu)();
	return get_pid_task(find_vpid(nr), PIDTYPE_PID);
}

/* The caller may have mounted anything there. */
static bool is_own_proc(const struct path *path)
{
	struct super_block *sb = path->dentry->d_sb;

	return sb->s_magic == PROC_SUPER_MAGIC && path->dentry == sb->s_root &&
	       proc_pid_ns(sb) == task_active_pid_ns(current);
}

/*
 * Have procfs decide, so that the security modules get their say too.  It checks the right
 * to follow a task's link before it finds that this look-up may follow none.
 */
bool sframe_may_access(struct task_struct *task, unsigned int mode)
{
	const unsigned int flags = LOOKUP_FOLLOW | LOOKUP_NO_XDEV | LOOKUP_NO_MAGICLINKS;
	char name[sizeof("2147483647/root")];
	struct path proc, link;
	int err = -EACCES;

	if (same_thread_group(task, current))
		return true;
	if (kern_path("/proc", LOOKUP_DIRECTORY, &proc))
		return false;
	snprintf(name, sizeof(name), "%d/root", task_pid_vnr(task));
	if (is_own_proc(&proc))
		err = vfs_path_lookup(proc.dentry, proc.mnt, name, flags, &link);
	if (!err)
		path_put(&link);
	path_put(&proc);

	/* While the task lives, its number names no other. */
	return err == -ELOOP && pid_alive(task);
}

struct mm_struct *sframe_mm_access(struct task_struct *task, unsigned int mode)
{
	struct mm_struct *mm;
	int err;

	/* Exec changes the address space before the credentials. */
	err = down_read_killable(&task->signal->exec_update_lock);
	if (err)
		return ERR_PTR(err);
	mm = get_task_mm(task);
	up_read(&task->signal->exec_update_lock);
	if (!mm)
		return ERR_PTR(-ESRCH);

	err = sframe_may_access(task, mode) ? 0 : -EACCES;
	if (READ_ONCE(task->mm) != mm)
		err = -ESRCH;
	if (!err)
		return mm;
	mmput(mm);
	return ERR_PTR(err);
}
