/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 * Hold CFI that may be hand-written against the instructions that it describes.
 * Doing that for all of it would take many times longer than making the table.
 */
#ifndef TABLE_CORRECT_H
#define TABLE_CORRECT_H

#include "flow/infer.h"
#include "table/eh-frame.h"

/* For a hasty table.  It suffices for glibc, and takes a few milliseconds. */
#define HASTY_ALLOWANCE (192 * 1024)

struct corrector {
	struct workshop *workshop;
	const struct fde *next, *end;	/* Those that it has yet to look ahead at; at first, all. */
	u64 suspicious_until;
	u64 allowance;			/* The bytes of code that may still be traced. */
};

/*
 * FUNCTION is what FDE says.  Replace the rules that are wrong, or that no table can hold.
 * If it is suspect, but the allowance does not suffice to check it, it loses all its rules.
 * Calls must come in order of address.  The workshop says if memory was lacking.
 */
void correct_function(struct corrector *corrector, const struct fde *fde, struct function *function);

#endif
