// SPDX-License-Identifier: GPL-3.0-or-later
#include <sys/param.h>

#include "table/go.h"
#include "table/text.h"
#include "table/uncharted.h"

struct search {
	struct uncharted *uncharted;
	VECTOR(struct range) described, open;
	VECTOR(u64) starts;
};

static void keep_spans(struct uncharted *uncharted, const struct span *spans, size_t count, bool uses_key_b)
{
	size_t first = uncharted->spans.count;
	struct span *copy = vector_try_extend(&uncharted->spans, count);

	if (!copy)
		return;
	memcpy(copy, spans, count * sizeof(*spans));
	vector_push(&uncharted->functions, (struct found_function){ spans->start, first, count, uses_key_b });
}

/* Code for which no rule could be proved stays undescribed. */
static void keep_function(const struct function *function, void *context)
{
	const struct span *end = function->spans.items + function->spans.count;

	for (const struct span *first = function->spans.items, *next = first; next < end; first = ++next) {
		while (next < end && next->kind != SPAN_INEXPRESSIBLE)
			next++;
		if (next > first)
			keep_spans(((struct search *)context)->uncharted, first, next - first, function->uses_key_b);
		if (next == end)
			break;
	}
}

static void take_go_function(const struct go_function *go, void *context)
{
	const struct function *function = &go->function;
	struct search *search = context;

	vector_push(&search->starts, go->range.start);
	if (function->spans.count) {
		keep_function(function, search);
		vector_push(&search->described,
			    (struct range){ function->spans.items->start, function->spans.items[function->spans.count - 1].end });
	}
}

static void add_open(struct search *search, const struct object *object, u64 start, u64 end)
{
	if (start < end && size_after_padding(object, start, end - start))
		vector_push(&search->open, (struct range){ start, end });
}

static void find_open_text(struct search *search, const struct text *text)
{
	const struct range *described = search->described.items;
	size_t next = 0;
	u64 reached = 0;

	vector_for_each(range, &text->ranges) {
		reached = MAX(reached, range->start);
		for (; next < search->described.count && described[next].start < range->end; next++) {
			if (next + FUNCTIONS_AHEAD < search->described.count)
				prefetch_code(text->object, described[next + FUNCTIONS_AHEAD].end);
			add_open(search, text->object, reached, described[next].start);
			reached = MAX(reached, described[next].end);
		}
		add_open(search, text->object, reached, range->end);
	}
}

static bool search_text(struct search *search, const struct text *text, const struct eh_frame *frames)
{
	struct workshop *workshop = &search->uncharted->workshop;

	vector_for_each(fde, &frames->fdes) {
		vector_push(&search->described, (struct range){ fde->start, fde->end });
		vector_push(&search->starts, fde->start);
	}
	vector_push(&search->described, workshop->plt);
	if (!visit_go_functions(&workshop->links, take_go_function, search))
		return false;
	vector_sort_by_address(&search->described);
	vector_sort_by_address(&search->starts);
	find_open_text(search, text);
	if (search->described.failed || search->open.failed || search->starts.failed)
		return false;

	if (search->open.count && workshop->decoder)
		infer_rules(workshop, &(struct task){
			.open = search->open.items, .nr_open = search->open.count, .starts = search->starts.items,
			.nr_starts = search->starts.count, .take_function = keep_function, .context = search,
		});
	vector_sort_by_address(&search->uncharted->functions);
	return !workshop->lacks_memory && !search->uncharted->spans.failed && !search->uncharted->functions.failed;
}

bool uncharted_read(struct uncharted *uncharted, const struct eh_frame *frames)
{
	const struct object *object = uncharted->workshop.object;
	struct search search = { .uncharted = uncharted };
	struct text text = { 0 };
	bool ok;

	ok = text_read(&text, object) && (search_text(&search, &text, frames) || fail_for_memory(object->problem));
	text_free(&text);
	free(search.described.items);
	free(search.open.items);
	free(search.starts.items);
	return ok;
}

void uncharted_free(struct uncharted *uncharted)
{
	workshop_end(&uncharted->workshop);
	free(uncharted->spans.items);
	free(uncharted->functions.items);
}
