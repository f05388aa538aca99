/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What a runtime's own structures say of a page that it has compiled. */
#ifndef LIVE_GUIDE_H
#define LIVE_GUIDE_H

#include "live/transfer.h"

struct stretch {
	struct range range;
	u64 witness;		/* The start of a block of bytes that differ for any later code there; or 0. */
	u32 scope;

	/* The last call is one that ends with the range, and a dispatch is a jump through a table. */
	enum { NOWHERE, AT_LAST_CALL, AT_DISPATCHES, EVERYWHERE } way_holds;
	struct way_back way;
};

/* The stretches are in the page, in order, and can have gaps. */
struct page_guide {
	u64 page;
	VECTOR(struct stretch) stretches;
	VECTOR(struct stacktrace_scope) scopes;
};

#endif
