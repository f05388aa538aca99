/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What a runtime's own structures say of a page that it has compiled. */
#ifndef LIVE_GUIDE_H
#define LIVE_GUIDE_H

#include "live/snapshot.h"

struct stretch {
	struct range range;
	u64 witness;		/* The start of a block of bytes that differ for any later code there. */
	u32 scope;
	u32 frame_size;		/* Of a call that ends with the range, with the saved frame pointer on top; or 0. */
};

/* The stretches are in the page, in order, and can have gaps. */
struct page_guide {
	u64 page;
	VECTOR(struct stretch) stretches;
	VECTOR(struct stacktrace_scope) scopes;
};

#endif
