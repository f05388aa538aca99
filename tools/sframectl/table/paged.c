// SPDX-License-Identifier: GPL-3.0-or-later
#include "format.h"
#include "table/paged.h"
#include "util/hash.h"

/*
 * A gap in the code takes room in the list of pages.  A plain table lacks some rules, so
 * up to a megabyte is spent on gaps; without a limit, a small file could fill the disk.
 */
#define PAGES_PER_CHANGE 2
#define SPARE_PAGES ((1 << 20) / PAGED_NUMBER_SIZE)

#define RULE_MASK ((1U << PAGED_RULE_BITS) - 1)

static u32 rule_start(const struct paged_table *paged, u32 nr)
{
	return nr > 1 ? paged->rule_ends.items[nr - 2] : 0;
}

static const u8 *rule_bytes(const struct new_table *table, u32 nr, size_t *size)
{
	u32 start = rule_start(table->paged, nr);

	*size = rule_start(table->paged, nr + 1) - start;
	return table->rows.items + start;
}

/* Where the rule with these bytes is among the hashes, or would go. */
static u32 *slot_of(const struct new_table *table, const u8 *bytes, size_t size)
{
	const struct paged_table *paged = table->paged;

	for (size_t at = hash_bytes(SFRAME_HASH_START, bytes, size) >> 24;; at++) {
		u32 *slot = &paged->by_hash.items[at & (paged->by_hash.count - 1)];
		const u8 *other;
		size_t other_size;

		if (!*slot)
			return slot;
		other = rule_bytes(table, *slot, &other_size);
		if (other_size == size && !memcmp(other, bytes, size))
			return slot;
	}
}

static bool make_room_for_hash(struct new_table *table)
{
	struct paged_table *paged = table->paged;

	if (2 * paged->rule_ends.count < paged->by_hash.count)
		return true;
	if (!vector_try_extend(&paged->by_hash, paged->by_hash.count ?: 256))
		return false;

	memset(paged->by_hash.items, 0, paged->by_hash.count * sizeof(*paged->by_hash.items));
	for (u32 nr = 1; nr <= paged->rule_ends.count; nr++) {
		size_t size;
		const u8 *bytes = rule_bytes(table, nr, &size);

		*slot_of(table, bytes, size) = nr;
	}
	return true;
}

u32 *rule_number_for(struct paged_table *paged, const struct span *span)
{
	const struct sframe_rule *rule = &span->rule;
	struct numbered_span *recent;
	u64 saves[2], hash = 0;

	memcpy(saves, &span->saves, sizeof(saves));
	if (span->kind == SPAN_RULE)
		hash = (saves[0] + 3 * saves[1]) * HASH_MULTIPLIER +
		       ((u64)rule->cfa.offset ^ (u64)rule->fp.offset << 20 ^ (u64)rule->cfa.reg << 40 ^ span->source);
	recent = &paged->recent[hash * HASH_MULTIPLIER >> (64 - RECENT_SPAN_BITS)];
	if (!are_alike(&recent->span, span))
		*recent = (struct numbered_span){ *span, 0 };
	return &recent->rule;
}

u32 number_rule(struct new_table *table, size_t from)
{
	struct paged_table *paged = table->paged;
	u32 *slot;

	if (table->rows.failed || paged_lacks_memory(paged) || !make_room_for_hash(table))
		return 0;
	slot = slot_of(table, table->rows.items + from, table->rows.count - from);
	if (*slot) {
		table->rows.count = from;
	} else {
		vector_push(&paged->rule_ends, table->rows.count);
		*slot = paged->rule_ends.count;
	}
	return *slot;
}

static inline void add_change(struct paged_table *paged, u64 addr, u32 rule)
{
	u64 page = (addr - paged->start) / PAGED_PAGE_SIZE;

	if (!paged->pages.count || paged->pages.items[paged->pages.count - 1].nr != page)
		vector_push(&paged->pages, (struct paged_page){ page, paged->changes.count });
	vector_push(&paged->changes, (u32)(addr - paged->start) << PAGED_RULE_BITS | (rule & RULE_MASK));
}

void add_changes(struct paged_table *paged, const struct span *span, u32 rule)
{
	if (!paged->changes.count)
		paged->start = span->start;
	else if (paged->end != span->start)
		end_changes(paged);
	if (!paged->changes.count || (paged->changes.items[paged->changes.count - 1] & RULE_MASK) != rule)
		add_change(paged, span->start, rule);
	paged->end = span->end;
}

void end_changes(struct paged_table *paged)
{
	if (paged->changes.count)
		add_change(paged, paged->end, 0);
}

bool paged_lacks_memory(const struct paged_table *paged)
{
	return paged->changes.failed || paged->pages.failed || paged->rule_ends.failed || paged->by_hash.failed;
}

u64 count_pages(const struct paged_table *paged)
{
	return paged->pages.count ? paged->pages.items[paged->pages.count - 1].nr + 1 : 0;
}

static unsigned int change_size(const struct paged_table *paged)
{
	return paged->rule_ends.count >> (PAGED_RULE_BITS - 8) ? 4 : 3;
}

bool paging_suits(const struct paged_table *paged)
{
	return !(paged->rule_ends.count >> PAGED_RULE_BITS) &&
	       count_pages(paged) <= PAGES_PER_CHANGE * paged->changes.count + SPARE_PAGES;
}

static u64 offsets_size(const struct paged_table *paged)
{
	return (paged->rule_ends.count + 1) * PAGED_NUMBER_SIZE;
}

u64 paged_rules_size(const struct new_table *table)
{
	return offsets_size(table->paged) + table->rows.count;
}

u64 paged_size(const struct new_table *table)
{
	const struct paged_table *paged = table->paged;

	return PAGED_HEADER_SIZE + (count_pages(paged) + 1) * PAGED_NUMBER_SIZE +
	       paged->changes.count * change_size(paged) + paged_rules_size(table);
}

static u8 *place_changes(const struct paged_table *paged, const struct sframe_abi *abi, u8 *out)
{
	unsigned int size = change_size(paged);
	u64 nr = 0;

	vector_for_each(page, &paged->pages)
		for (; nr <= page->nr; nr++)
			out = put_number(abi, out, page->first_change, PAGED_NUMBER_SIZE);
	out = put_number(abi, out, paged->changes.count, PAGED_NUMBER_SIZE);

	/* What follows overwrites a byte that is one too many. */
	vector_for_each(change, &paged->changes) {
		u32 word = htole32(*change >> PAGED_RULE_BITS << (8 * size - PAGED_PAGE_BITS) | (*change & RULE_MASK));

		memcpy(out, &word, sizeof(word));
		out += size;
	}
	return out;
}

void place_paged(const struct new_table *table, u64 addr, u8 *out)
{
	const struct sframe_abi *abi = table->object->abi;
	const struct paged_table *paged = table->paged;

	out = mempcpy(out, EXTENSION_SIGNATURE, EXTENSION_HEADER_SIZE);
	out = put_number(abi, out, change_size(paged), 4);
	out = put_number(abi, out, paged->start - addr, 8);
	out = place_changes(paged, abi, out);
	for (size_t nr = 0; nr <= paged->rule_ends.count; nr++)
		out = put_number(abi, out, offsets_size(paged) + rule_start(paged, nr), PAGED_NUMBER_SIZE);
	if (table->rows.count)
		memcpy(out, table->rows.items, table->rows.count);
}

void free_paged(struct paged_table *paged)
{
	if (paged) {
		free(paged->changes.items);
		free(paged->pages.items);
		free(paged->rule_ends.items);
		free(paged->by_hash.items);
	}
	free(paged);
}
