/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A piece is one function's share of a table, already encoded. */
#ifndef JIT_PIECES_H
#define JIT_PIECES_H

#include "table/encode.h"

struct piece {
	struct piece *next;
	struct range range;
	u32 nr_entries, nr_rows, rows_size;
	struct index_entry entries[];	/* The rows follow. */
};

/* A list in the making, in order of address.  It begins as zeros. */
struct pieces {
	struct piece *first, *last;
	int error;			/* The first negative errno of those who add to it. */
};

/* FUNCTION lies above the others.  It makes no piece unless it has a rule that a table can hold. */
void add_piece(struct pieces *pieces, const struct function *function);

void free_pieces(struct piece *first);

/* About how many bytes of a table it takes. */
size_t piece_size(const struct piece *piece);

/* Return a table of the pieces from FIRST to the end of their list, from malloc(), or NULL. */
void *make_table(const struct piece *first, size_t *size);

#endif
