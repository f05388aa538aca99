/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A copy of each page of generated code, as it was at the last look.  Only has_shadow() needs no lock. */
#ifndef JIT_SHADOW_H
#define JIT_SHADOW_H

#include "arch/arch.h"

/* Any real page is a multiple of this, and so is each range that is given or returned as pages. */
#define SHADOW_PAGE 4096

struct shadow {
	bool has_traces;	/* The page is LuaJIT's. */
	u8 *bytes;		/* NULL while all are zero. */
};

/* The shadow of the page that holds ADDR, or NULL. */
struct shadow *find_shadow(u64 addr);

/* Has any of the pages one? */
bool has_shadow(struct range pages);

/* Give each page one, of zeros, unless it has one.  Return false if there is no memory. */
bool add_shadows(struct range pages);
void remove_shadows(struct range pages);

/* Changes that lie close together. */
struct change {
	struct range range;
	size_t longest_streak;	/* Of bytes that all differ. */
};

struct changes {
	VECTOR(struct change) list;
};

/* Bring the shadows up to date, and say in order where they differed.  The list fails if memory is lacking. */
void update_shadows(struct range pages, struct changes *changes);

/* Pages without a shadow read as zeros. */
void read_shadows(struct range range, u8 *out);

#endif
