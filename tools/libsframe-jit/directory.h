/* SPDX-License-Identifier: GPL-3.0-or-later */
/* All the pieces of this process, and the ranges in which the kernel has them.  Any thread may call these. */
#ifndef JIT_DIRECTORY_H
#define JIT_DIRECTORY_H

#include "pieces.h"

/*
 * Drop each piece that overlaps CLEARED, and take over PIECES, which lie within it.
 * Return 0, or a negative errno if any new piece is lost.  The old ones go in any case.
 */
int replace_pieces(struct range cleared, const struct pieces *pieces);

void remove_pieces(struct range cleared);

#endif
