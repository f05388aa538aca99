// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Load and unload.  Whatever can run the module's code holds a reference to it, or is
 * waited for here.
 */
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "cache/cache.h"
#include "lending/loans.h"
#include "memory/pagecache.h"
#include "module.h"
#include "registered.h"

static void undo_init(void)
{
	sframe_free_hooks();

	/* Whoever has put the last reference may have yet to return from our code. */
	synchronize_rcu_tasks();
	irq_work_sync(&sframe_miss_work);
	sframe_finish_reads();
	sframe_free_caches();
	sframe_free_shares();
	sframe_free_vdso();
	unregister_sysctl_table(sframe_sysctl_header);

	/* Copies of tables are freed by a callback. */
	rcu_barrier();
}

static int __init dl_sframe_init(void)
{
	int err;

	if (IS_ENABLED(CONFIG_X86_64))
		sframe_find_entry_code();
	sframe_init_caches();
	sframe_init_sysctls();
	err = sframe_find_hooks() ?: misc_register(&sframe_device);
	if (err)
		undo_init();
	return err;
}

static void __exit dl_sframe_exit(void)
{
	misc_deregister(&sframe_device);
	undo_init();
}

module_init(dl_sframe_init);
module_exit(dl_sframe_exit);
MODULE_DESCRIPTION("User stack traces from lent SFrame tables");
MODULE_LICENSE("GPL");
