// SPDX-License-Identifier: GPL-3.0-or-later
#include "digest.h"
#include "live/record.h"
#include "table/encode.h"
#include "util/allocate.h"

#define BLOCK STACKTRACE_CODE_BLOCK

typedef VECTOR(struct stacktrace_check) check_list;

/* A block is its own witness if it has no other within reach. */
static s32 witness_for(struct snapshot *snapshot, u64 block, u64 witness)
{
	if (!read_page(snapshot, witness))
		witness = page_start(witness) + CODE_PAGE;
	else if (!read_page(snapshot, witness + BLOCK - 1))
		witness = page_start(witness) + CODE_PAGE - BLOCK;
	return (s64)(witness - block) == (s32)(witness - block) ? witness - block : 0;
}

static void add_check(check_list *checks, struct snapshot *snapshot, u64 addr, u64 witness, u32 scope)
{
	const u64 block = addr - addr % BLOCK;
	const struct stacktrace_check new = {
		.block = addr % CODE_PAGE / BLOCK, .witness = witness_for(snapshot, block, witness ?: block), .scope = scope
	};
	struct stacktrace_check *check = checks->count ? &checks->items[checks->count - 1] : NULL;

	if (!check || check->block != new.block || check->witness != new.witness || check->scope != scope) {
		u64 words[SFRAME_CHECKED_WORDS] = { 0 };

		read_bytes(snapshot, block, words, BLOCK);
		read_bytes(snapshot, block + new.witness, (u8 *)words + BLOCK, BLOCK);
		check = vector_add(checks);
		*check = new;
		check->digest = sframe_digest(words);
	}
	check->addresses |= 1 << addr % BLOCK;
}

struct page_record *make_page_record(const struct object *object, const struct graph *graph, const struct page_guide *guide,
				     const struct conclusion *const conclusions[CODE_PAGE], size_t *size)
{
	const struct stretch *stretch = guide->stretches.items, *end = stretch + guide->stretches.count;
	const size_t scopes_size = guide->scopes.count * sizeof(*guide->scopes.items);
	const u64 page = guide->page;
	struct new_table table = { .object = object };
	struct function function = { 0 };
	struct page_record *record;
	check_list checks = { 0 };

	/* No check lets a walk use what a row says of the bytes between. */
	for (size_t at = 0, next; at < CODE_PAGE; at = next) {
		struct sframe_rule rule;

		for (next = at + 1; next < CODE_PAGE && !conclusions[next];)
			next++;
		if (!conclusions[at])
			continue;
		rule = rule_of_way(&graph->machine, &conclusions[at]->way);
		add_span(&function, page + at, page + next, is_solved(conclusions[at]) ? SPAN_RULE : SPAN_INEXPRESSIBLE,
			 &rule);
		while (stretch < end && stretch->range.end <= page + at)
			stretch++;
		if (stretch < end && stretch->range.start <= page + at && stretch->witness)
			add_check(&checks, graph->snapshot, page + at, stretch->witness, stretch->scope);
		else
			add_check(&checks, graph->snapshot, page + at, is_solved(conclusions[at]) ? conclusions[at]->witness : 0, 0);
	}
	add_entries(&table, &function);

	*size = sizeof(*record) + checks.count * sizeof(*checks.items) + scopes_size + table_size(&table);
	record = allocated(function.spans.failed || table.index.failed || table.rows.failed ? NULL : malloc(*size));
	*record = (struct page_record){ page, checks.count, guide->scopes.count };
	if (checks.count)
		memcpy(record->checks, checks.items, checks.count * sizeof(*checks.items));
	if (scopes_size)
		memcpy(record->checks + checks.count, guide->scopes.items, scopes_size);
	place_table(&table, page, (u8 *)(record->checks + checks.count) + scopes_size);

	free_table(&table);
	free(function.spans.items);
	free(checks.items);
	return record;
}
