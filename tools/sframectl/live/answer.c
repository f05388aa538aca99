// SPDX-License-Identifier: GPL-3.0-or-later
/* Each page that has a miss is read straight through.  The graph then grows until every miss has its way back. */
#include "live/luajit.h"
#include "live/record.h"
#include "util/allocate.h"

/* Reading from a wrong start falls into step with the instructions within this many bytes. */
#define LEAD 64

/* Most functions that leave a page return within this many instructions, or reach a place that a guide knows. */
#define NODES_AROUND_PAGE 512
#define NODES_AROUND_GUIDED 64

/* Further rounds take so many times as much, and look as many times as far back for a way in. */
#define GROWTH 8
#define NR_ROUNDS 3

struct inquiry {
	struct graph graph;
	const struct stacktrace_miss *misses, *end;
	struct { struct page_guide *items; size_t count; } pages;
	told_list told;
	struct conclusion *conclusions;
	bool is_exhausted;	/* Asking again would find no more. */
};

#define for_each_miss(miss, inquiry) \
	for (const struct stacktrace_miss *miss = (inquiry)->misses; miss < (inquiry)->end; miss++)

static bool is_return(const struct stacktrace_miss *miss)
{
	return miss->flags & STACKTRACE_MISS_RETURN;
}

/* Interpreters return to places that no call precedes. */
static u32 node_of(const struct inquiry *inquiry, const struct stacktrace_miss *miss)
{
	const struct graph *graph = &inquiry->graph;

	return is_return(miss) ? call_before(graph, miss->addr + 1) ?: known_node(graph, miss->addr + 1) :
	       known_node(graph, miss->addr);
}

static void tell_of_call(const struct graph *graph, const struct stretch *stretch, told_list *told)
{
	const u64 call = graph->nodes.items[call_before(graph, stretch->range.end)].addr;

	if (call)
		*vector_add(told) = (struct told_way){ { call, call + 1 }, stretch->way, stretch->witness };
}

static void tell_of_dispatches(const struct graph *graph, const struct stretch *stretch, told_list *told)
{
	for (u64 addr = stretch->range.start; addr < stretch->range.end; addr++) {
		const struct instruction *instruction = &graph->nodes.items[known_node(graph, addr)].instruction;
		const struct effect *load = instruction->flow == FLOW_JUMP ? effect_on(instruction, TARGET_REG) : NULL;

		if (load && load->operation == OP_LOAD && load->index != NO_REG)
			*vector_add(told) = (struct told_way){ { addr, addr + 1 }, stretch->way, addr };
	}
}

static void add_page(struct inquiry *inquiry, const struct page_guide *guide)
{
	sweep(&inquiry->graph, guide->page - min(guide->page, (u64)LEAD), guide->page + CODE_PAGE);
	vector_for_each(stretch, &guide->stretches) {
		if (stretch->way_holds == AT_LAST_CALL)
			tell_of_call(&inquiry->graph, stretch, &inquiry->told);
		else if (stretch->way_holds == AT_DISPATCHES)
			tell_of_dispatches(&inquiry->graph, stretch, &inquiry->told);
		else if (stretch->way_holds == EVERYWHERE)
			*vector_add(&inquiry->told) = (struct told_way){ stretch->range, stretch->way, 0 };
	}
	tell_of_traces(&inquiry->graph, guide->page, &inquiry->told);
}

static void add_nodes(const struct graph *graph, node_list *queue, u64 start, u64 end)
{
	for (u64 addr = start; addr < end; addr++)
		if (known_node(graph, addr))
			*vector_add(queue) = known_node(graph, addr);
}

static void explore_around(struct graph *graph, u64 page, size_t more)
{
	node_list queue = { 0 };

	add_nodes(graph, &queue, page, page + CODE_PAGE);
	explore(graph, &queue, more);
	free(queue.items);
}

/* A stub that only jumps on has no way out to follow.  But the call that has led to it may be known. */
static u32 callee_of_caller(struct graph *graph, u64 caller)
{
	u32 nr;

	if (caller < LEAD)
		return 0;
	sweep(graph, caller - LEAD, caller);
	nr = call_before(graph, caller);
	nr = nr ? node_at(graph, target_of(graph, nr)) : 0;
	graph->nodes.items[nr].is_called = true;
	return nr;
}

static bool is_open(const struct inquiry *inquiry, size_t nr_concluded, const struct stacktrace_miss *miss)
{
	u32 nr = node_of(inquiry, miss);

	return nr && (nr >= nr_concluded || !is_solved(&inquiry->conclusions[nr]));
}

/*
 * Return false if every miss has its way back.  Otherwise add some MORE nodes that the others lead to, and as
 * many for their neighbours, which may lead to them.
 */
static bool widen(struct inquiry *inquiry, size_t more)
{
	const size_t nr_concluded = inquiry->graph.nodes.count;
	struct graph *graph = &inquiry->graph;
	node_list open = { 0 }, neighbours = { 0 };
	bool has_open;

	for_each_miss(miss, inquiry) {
		if (is_open(inquiry, nr_concluded, miss)) {
			*vector_add(&open) = callee_of_caller(graph, miss->hint);
			*vector_add(&open) = node_of(inquiry, miss);
		}
	}
	has_open = open.count;
	explore(graph, &open, more);

	vector_for_each(guide, &inquiry->pages) {
		const u64 page = guide->page, start = page - min(page, more / 2);

		for_each_miss(miss, inquiry) {
			if (page_start(miss->addr) != page || neighbours.count > more ||
			    !is_open(inquiry, nr_concluded, miss))
				continue;
			sweep(graph, start, page);
			add_nodes(graph, &neighbours, start, page + CODE_PAGE);
			break;
		}
	}
	explore(graph, &neighbours, more);
	free(open.items);
	free(neighbours.items);
	return has_open;
}

static void inquire(struct inquiry *inquiry)
{
	const size_t around = inquiry->pages.items->stretches.count ? NODES_AROUND_GUIDED : NODES_AROUND_PAGE;
	size_t more = around;

	vector_for_each(guide, &inquiry->pages)
		add_page(inquiry, guide);
	for_each_miss(miss, inquiry)
		node_at(&inquiry->graph, miss->addr + is_return(miss));
	vector_for_each(guide, &inquiry->pages)
		explore_around(&inquiry->graph, guide->page, around);

	inquiry->conclusions = solve(&inquiry->graph, &inquiry->told, false);
	for (int round = 1; round < NR_ROUNDS && widen(inquiry, more *= GROWTH); round++) {
		inquiry->is_exhausted = round == NR_ROUNDS - 1;
		if (inquiry->is_exhausted)
			look_into_callees(&inquiry->graph, more);
		free(inquiry->conclusions);
		inquiry->conclusions = solve(&inquiry->graph, &inquiry->told, inquiry->is_exhausted);
	}
}

static void offer(const struct inquiry *inquiry, const struct conclusion **at, u32 nr)
{
	if (inquiry->is_exhausted || is_solved(&inquiry->conclusions[nr]))
		*at = &inquiry->conclusions[nr];
}

/* A caller is looked up at the last byte of its call.  Where data overlaps with code, a miss decides. */
static void gather(const struct inquiry *inquiry, u64 page, const struct conclusion *conclusions[CODE_PAGE])
{
	const struct graph *graph = &inquiry->graph;

	for (u64 addr = page - min(page, (u64)LEAD); addr < page + CODE_PAGE; addr++) {
		const u32 nr = known_node(graph, addr);
		const struct instruction *instruction = &graph->nodes.items[nr].instruction;
		const u64 last = addr + instruction->size - 1;

		if (instruction->size && addr >= page && !conclusions[addr - page])
			offer(inquiry, &conclusions[addr - page], nr);
		if (instruction->flow == FLOW_CALL && page_start(last) == page)
			offer(inquiry, &conclusions[last - page], nr);
	}

	for_each_miss(miss, inquiry) {
		const struct conclusion *conclusion = &inquiry->conclusions[node_of(inquiry, miss)];

		/* A function that has been called is not the one that is returned to. */
		if (is_return(miss) && !call_before(graph, miss->addr + 1) &&
		    is_way_at_entry(&graph->machine, &conclusion->way))
			conclusion = &inquiry->conclusions[0];
		if (page_start(miss->addr) == page)
			conclusions[miss->addr - page] = conclusion;
	}
}

struct question {
	const struct object *object;
	const struct stacktrace_miss *misses;
	size_t count;
	const struct page_client *client;
};

static bool has_guide(const struct page_guide *guides, size_t count, u64 addr)
{
	while (count && guides[count - 1].page != page_start(addr))
		count--;
	return count;
}

/* For the misses in the COUNT pages of GUIDES.  The inquiry has only an empty graph, and is left so. */
static void answer_pages(struct inquiry *inquiry, const struct question *question, struct page_guide *guides, size_t count)
{
	VECTOR(struct stacktrace_miss) own = { 0 };

	for (size_t i = 0; i < question->count; i++)
		if (has_guide(guides, count, question->misses[i].addr))
			*vector_add(&own) = question->misses[i];
	*inquiry = (struct inquiry){ inquiry->graph, own.items, own.items + own.count, .pages = { guides, count } };
	inquire(inquiry);

	vector_for_each(guide, &inquiry->pages) {
		const struct snapshot_page *memory = known_page(inquiry->graph.snapshot, guide->page);
		const struct conclusion *conclusions[CODE_PAGE] = { 0 };
		struct page_record *record;
		size_t size;

		if (!memory || !memory->memory.is_executable)
			continue;
		gather(inquiry, guide->page, conclusions);
		record = make_page_record(question->object, &inquiry->graph, guide, conclusions, &size);
		question->client->take(record, size, question->client->context);
		free(record);
	}
	clear_graph(&inquiry->graph);
	free(inquiry->conclusions);
	free(inquiry->told.items);
	free(own.items);
}

/* Pages share a graph, as they lead to each other.  One that has a guide needs little else, and so has its own. */
void answer_misses(const struct object *object, struct snapshot *snapshot, const struct stacktrace_miss *misses,
		   size_t count, const struct page_client *client)
{
	const struct machine machine = { object->abi, object->arch, object->arch->instruction_set };
	const struct question question = { object, misses, count, client };
	VECTOR(struct page_guide) guided = { 0 }, others = { 0 };
	struct inquiry inquiry;

	begin_graph(&inquiry.graph, &machine, snapshot);
	for (size_t i = 0; i < count; i++) {
		struct page_guide guide = { .page = page_start(misses[i].addr) };

		if (has_guide(guided.items, guided.count, guide.page) || has_guide(others.items, others.count, guide.page))
			continue;
		if (client->guide)
			client->guide(&guide, client->context);
		*(guide.stretches.count ? vector_add(&guided) : vector_add(&others)) = guide;
	}
	if (others.count)
		answer_pages(&inquiry, &question, others.items, others.count);
	vector_for_each(guide, &others)
		free(guide->scopes.items);
	vector_for_each(guide, &guided) {
		trim_snapshot(snapshot);
		answer_pages(&inquiry, &question, guide, 1);
		free(guide->stretches.items);
		free(guide->scopes.items);
	}
	free(guided.items);
	free(others.items);
	free_graph(&inquiry.graph);
}
