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

static int __init dl_sframe_init(void)
{
	int err;

	sframe_init_caches();
	sframe_init_shares();
	err = sframe_find_hooks() ?: misc_register(&sframe_device);
	if (err) {
		sframe_free_hooks();
		sframe_free_shares();
	}
	return err;
}

static void __exit dl_sframe_exit(void)
{
	misc_deregister(&sframe_device);
	sframe_free_hooks();

	/* Whoever has put the last reference may have yet to return from our code. */
	synchronize_rcu_tasks();
	sframe_finish_reads();
	sframe_free_caches();
	sframe_free_shares();
	sframe_free_vdso();

	/* Copies of tables are freed by a callback. */
	rcu_barrier();
}

module_init(dl_sframe_init);
module_exit(dl_sframe_exit);
MODULE_DESCRIPTION("User stack traces from lent SFrame tables");
MODULE_LICENSE("GPL");
