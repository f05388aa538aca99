/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What is lent for one process: tables for its pages, and its runtime.  See pages.c.
 */
#ifndef _SFRAME_PAGES_H
#define _SFRAME_PAGES_H

#include <linux/hashtable.h>
#include <uapi/linux/stacktrace.h>

#include "copy.h"

#define SFRAME_PAGE_HASH_BITS	12
#define SFRAME_PAGE_BLOCKS	(STACKTRACE_CODE_PAGE / STACKTRACE_CODE_BLOCK)

/* A process's runtime is kept as if it were a page here, where none can start. */
#define SFRAME_RUNTIME_PAGE	1

/**
 * struct sframe_page - a page of code, and a table for it; only @is_used ever changes
 * @node:    in sframe_pages
 * @mm:      whose it is.  The owner keeps that from being reused.
 * @start:   its address, where the table would have to lie
 * @runtime: all that there is at %SFRAME_RUNTIME_PAGE
 * @copy:    the table
 * @checks:  what the table's rules rest on, in the order of the blocks
 * @scopes:  those that @checks name, or NULL if the lender knows of none
 * @is_used: a walk has used it, since its owner last cleared this
 * @first:   for each block and for the end, how many checks come before it
 */
struct sframe_page {
	struct hlist_node		node;
	struct mm_struct		*mm;
	unsigned long			start;
	struct stacktrace_runtime	*runtime;
	struct sframe_copy		*copy;
	struct stacktrace_check		*checks;
	struct stacktrace_scope		*scopes;
	bool				is_used;
	u16				first[SFRAME_PAGE_BLOCKS + 1];
};

extern DECLARE_HASHTABLE(sframe_pages, SFRAME_PAGE_HASH_BITS);

static inline struct hlist_head *sframe_page_chain(const struct mm_struct *mm, unsigned long start)
{
	return &sframe_pages[hash_long((unsigned long)mm ^ start, SFRAME_PAGE_HASH_BITS)];
}

#endif /* _SFRAME_PAGES_H */
