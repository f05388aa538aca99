/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The pages that have been read of a running process.  Each is read once, so none changes here. */
#ifndef LIVE_SNAPSHOT_H
#define LIVE_SNAPSHOT_H

#include <sys/stacktrace.h>

#include "arch/arch.h"

#define CODE_PAGE STACKTRACE_CODE_PAGE
#define MOST_PAGES_READ 1020

struct memory_page {
	struct range mapping;	/* Empty if the page cannot be read. */
	u64 is_executable;
	u8 bytes[CODE_PAGE];
};

/* PAGE comes zeroed. */
typedef void page_reader(u64 start, struct memory_page *page, void *context);

struct snapshot_page {
	u64 start;
	u32 *nodes;		/* NULL, or the graph's node for each byte. */
	struct memory_page memory;
};

/* The caller fills in the first two, and zeroes the rest. */
struct snapshot {
	page_reader *read;
	void *context;
	unsigned int nr_pages;
	struct snapshot_page *last;	/* NULL, or the one that was asked for last. */
	struct snapshot_page *pages[2 * MOST_PAGES_READ];
};

static inline u64 page_start(u64 addr)
{
	return addr & -(u64)CODE_PAGE;
}

/* These two return NULL if the page cannot be read.  The first reads none. */
struct snapshot_page *known_page(struct snapshot *snapshot, u64 addr);
struct snapshot_page *read_page(struct snapshot *snapshot, u64 addr);

/* Return how many of the bytes can be read. */
size_t read_bytes(struct snapshot *snapshot, u64 addr, void *bytes, size_t size);

/* A little-endian number of SIZE bytes, or 0. */
u64 read_number(struct snapshot *snapshot, u64 addr, size_t size);

static inline u64 read_word(struct snapshot *snapshot, u64 addr)
{
	return read_number(snapshot, addr, sizeof(u64));
}

/* As much of a C string as can be read, and has room. */
void read_text(struct snapshot *snapshot, u64 addr, char *text, size_t room);

/* Forget all pages, which are then read anew.  The second does so only if half the room has gone. */
void free_snapshot(struct snapshot *snapshot);
void trim_snapshot(struct snapshot *snapshot);

#endif
