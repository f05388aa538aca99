/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The functions that an object's .eh_frame lists. */
#ifndef TABLE_EH_FRAME_H
#define TABLE_EH_FRAME_H

#include "table/cfi.h"
#include "table/table.h"

struct fde {
	u64 start, end;
	size_t common;		/* An index into the CIEs. */
	struct cursor instructions;
};

/* The FDEs lie in the object's code, and are sorted.  They can overlap. */
struct eh_frame {
	VECTOR(struct cfi_common) commons;
	VECTOR(struct fde) fdes;
};

/* Fill in INFO's frames, which are empty.  An object need not have any. */
bool eh_frame_read(struct unwind_info *info);

#endif
