/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Find an object's .eh_frame, and list its functions. */
#ifndef EH_FRAME_H
#define EH_FRAME_H

#include "cfi.h"

struct fde {
	u64 start, end;
	size_t common;		/* An index into the CIEs. */
	struct cursor instructions;
};

/* The FDEs lie in the object's code, and are sorted.  They can overlap. */
struct eh_frame {
	VECTOR(struct cfi_common) commons;
	VECTOR(struct fde) fdes;
	size_t nr_unread;	/* FDEs that are left out, because their CIE is not understood. */
};

/* Free it whether or not this succeeds.  It fails unless there is a function. */
bool eh_frame_read(struct eh_frame *frames, const struct object *object);
void eh_frame_free(struct eh_frame *frames);

#endif
