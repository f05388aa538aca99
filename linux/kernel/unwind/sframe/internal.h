/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the registry, the system call, exec and the walker share.
 */
#ifndef _SFRAME_INTERNAL_H
#define _SFRAME_INTERNAL_H

#include <linux/sframe.h>
#include <asm/sframe.h>

#include "decode.h"

#define SFRAME_MAX_RANGES	65536

extern int sysctl_stacktrace_setup;

static inline bool sframe_enabled(void)
{
	return READ_ONCE(sysctl_stacktrace_setup);
}

/* These act on the current address space. */
int sframe_make_range(struct sframe_range *range, const struct stacktrace_sframe *desc);
int sframe_register(const struct sframe_range *range);
int sframe_unregister(unsigned long table_start);
bool sframe_find_range(unsigned long addr, struct sframe_range *range);
void sframe_record_state(const struct sframe_range *range, enum sframe_table_state state);

/* Check the header of @range's table.  This touches user memory. */
static inline enum sframe_status sframe_open_range(struct sframe_table *table,
						   const struct sframe_range *range)
{
	enum sframe_status status;

	status = sframe_open(table, NULL, range->table_start,
			     range->table_end - range->table_start);
	if (status == SFRAME_OK && table->abi != sframe_abi(SFRAME_ARCH_ABI))
		return SFRAME_BAD_ABI;
	return status;
}

#endif /* _SFRAME_INTERNAL_H */
