// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The sysctls under "kernel".
 */
#include <linux/sizes.h>
#include <linux/sysctl.h>

#include "registered.h"

int sysctl_stacktrace_setup __read_mostly = 1;
int sysctl_stacktrace_setup_unfiltered __read_mostly;
int sysctl_stacktrace_setup_lent_kb __read_mostly = SZ_512M / SZ_1K;

#define SYSCTL_UP_TO(name, most)					\
	{								\
		.procname	= #name,				\
		.data		= &sysctl_##name,			\
		.maxlen		= sizeof(sysctl_##name),		\
		.mode		= 0644,					\
		.proc_handler	= proc_dointvec_minmax,			\
		.extra1		= SYSCTL_ZERO,				\
		.extra2		= most,					\
	}

static const struct ctl_table sframe_sysctls[] = {
	SYSCTL_UP_TO(stacktrace_setup, SYSCTL_ONE),
#if defined(CONFIG_SECCOMP_FILTER) && !defined(MODULE)
	SYSCTL_UP_TO(stacktrace_setup_unfiltered, SYSCTL_ONE),
#endif
#if defined(CONFIG_SFRAME_LENDING) || defined(MODULE)
	SYSCTL_UP_TO(stacktrace_setup_lent_kb, SYSCTL_INT_MAX),
#endif
};

struct ctl_table_header *sframe_sysctl_header;

int __init sframe_init_sysctls(void)
{
	sframe_sysctl_header = register_sysctl("kernel", sframe_sysctls);
	return 0;
}

#ifndef MODULE
subsys_initcall(sframe_init_sysctls);
#endif
