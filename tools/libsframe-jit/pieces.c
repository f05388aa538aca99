// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>

#include "excerpt.h"
#include "format.h"
#include "pieces.h"

static const u8 *rows_of(const struct piece *piece)
{
	return (const u8 *)(piece->entries + piece->nr_entries);
}

static struct piece *piece_of(const struct new_table *table)
{
	const struct index_entry *first = table->index.items, *last = first + table->index.count - 1;
	size_t index_size = table->index.count * sizeof(*first);
	struct piece *piece = malloc(sizeof(*piece) + index_size + table->rows.count);

	if (!piece)
		return NULL;
	*piece = (struct piece){
		.range = { first->start, last->start + last->size }, .nr_entries = table->index.count,
		.nr_rows = table->nr_rows, .rows_size = table->rows.count,
	};
	memcpy(mempcpy(piece->entries, first, index_size), table->rows.items, table->rows.count);
	return piece;
}

void add_piece(struct pieces *pieces, const struct function *function)
{
	struct new_table table = { .object = &native_object };
	struct piece *piece = NULL;
	bool has_failed;

	add_entries(&table, function);
	has_failed = function->spans.failed || table.index.failed || table.rows.failed;
	if (!has_failed && table.index.count) {
		piece = piece_of(&table);
		has_failed = !piece;
	}
	free_table(&table);

	if (has_failed)
		pieces->error = -ENOMEM;
	if (piece) {
		*(pieces->last ? &pieces->last->next : &pieces->first) = piece;
		pieces->last = piece;
	}
}

void free_pieces(struct piece *first)
{
	for (struct piece *next; first; first = next) {
		next = first->next;
		free(first);
	}
}

size_t piece_size(const struct piece *piece)
{
	return (size_t)piece->nr_entries * V3_INDEX_ENTRY_SIZE + piece->rows_size;
}

static void append_piece(struct new_table *table, const struct piece *piece)
{
	size_t rows_before = table->rows.count;
	u8 *rows = vector_try_extend(&table->rows, piece->rows_size);

	if (rows)
		memcpy(rows, rows_of(piece), piece->rows_size);
	for (const struct index_entry *entry = piece->entries; entry < piece->entries + piece->nr_entries; entry++)
		vector_push(&table->index, (struct index_entry){ entry->start, entry->size, rows_before + entry->rows });
	table->nr_rows += piece->nr_rows;
}

void *make_table(const struct piece *first, size_t *size)
{
	struct new_table table = { .object = &native_object };
	u8 *bytes = NULL;

	for (const struct piece *piece = first; piece; piece = piece->next)
		append_piece(&table, piece);
	*size = table_size(&table);
	if (!table.index.failed && !table.rows.failed)
		bytes = malloc(*size);
	if (bytes)
		place_table(&table, (uintptr_t)bytes, bytes);
	free_table(&table);
	return bytes;
}
