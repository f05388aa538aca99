/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Pieces for code of any compiler, from its CFI or from its instructions. */
#ifndef JIT_DESCRIBE_H
#define JIT_DESCRIBE_H

#include "pieces.h"
#include "table/eh-frame.h"

/* The analysis takes six bytes of memory for each, and counts addresses in 31 bits. */
#define MOST_ANALYSED_BYTES (64 << 20)

/* Fill in FRAMES with the FDEs that lie within TEXT, and free them whether or not this succeeds. */
int read_frames(struct eh_frame *frames, const void *eh_frame, size_t size, struct range text);
void free_frames(struct eh_frame *frames);

/* Add a piece for FDE, unless the last piece overlaps it. */
void describe_fde(struct pieces *pieces, const struct eh_frame *frames, const struct fde *fde);

/* Add a piece for each function in CODE, which begins with one, whose rules can be proved. */
void describe_instructions(struct pieces *pieces, const struct code *code);

#endif
