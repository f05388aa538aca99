// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * All that there is of the module for the patched kernel, which has the rest built in.
 */
#include <linux/module.h>

static int __init dl_sframe_decline(void)
{
	pr_notice("dl_sframe: not needed, since this kernel has stacktrace_setup()\n");
	return -EALREADY;
}

module_init(dl_sframe_decline);
MODULE_DESCRIPTION("User stack traces from lent SFrame tables");
MODULE_LICENSE("GPL");
