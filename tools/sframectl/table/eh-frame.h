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

/* Bytes, and where they are loaded. */
struct region {
	const u8 *bytes;
	u64 addr, size;
};

/* Fill in INFO's frames, which are empty.  An object need not have any. */
bool eh_frame_read(struct unwind_info *info);

/* The same from REGION.  In an object without sections, a zero word ends the entries. */
bool eh_frame_read_region(struct unwind_info *info, const struct region *region);

#endif
