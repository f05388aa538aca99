/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 * The kernel's own rb_link_node_rcu() fails this one check with an error, after
 * which sparse would say nothing about our code.  We have no __rcu pointers.
 */
#ifdef KBUILD_BASENAME
#include <linux/kconfig.h>
#include <linux/compiler_types.h>
#include <linux/rcupdate.h>

#undef rcu_check_sparse
#define rcu_check_sparse(p, space)
#endif
