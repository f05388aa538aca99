// SPDX-License-Identifier: GPL-3.0-or-later
#include "live/graph.h"
#include "util/allocate.h"

#define LONGEST_INSTRUCTION 15

/* How many instructions back the operand of a jump is looked for. */
#define LOOK_BACK 12

#define LONGEST_HELPER 128

/* An interpreter has an entry for each value of a byte. */
#define LONGEST_TABLE 256

void begin_graph(struct graph *graph, const struct machine *machine, struct snapshot *snapshot)
{
	*graph = (struct graph){ .machine = *machine, .snapshot = snapshot };
	graph->decoder = allocated(machine->set->open_decoder());
	*vector_add(&graph->nodes) = (struct node){ .is_expanded = true };
	*vector_add(&graph->edges) = (struct edge){ 0 };
}

void clear_graph(struct graph *graph)
{
	for (size_t nr = 1; nr < graph->nodes.count; nr++) {
		const u64 addr = graph->nodes.items[nr].addr;

		known_page(graph->snapshot, addr)->nodes[addr % CODE_PAGE] = 0;
	}
	graph->nodes.items[0] = (struct node){ .is_expanded = true };
	graph->nodes.count = graph->edges.count = 1;
}

void free_graph(struct graph *graph)
{
	graph->machine.set->close_decoder(graph->decoder);
	free(graph->nodes.items);
	free(graph->edges.items);
}

u32 known_node(const struct graph *graph, u64 addr)
{
	const struct snapshot_page *page = known_page(graph->snapshot, addr);

	return page && page->nodes ? page->nodes[addr % CODE_PAGE] : 0;
}

static u32 add_node(struct graph *graph, struct snapshot_page *page, u64 addr, const struct instruction *instruction)
{
	if (graph->nodes.count >= MOST_NODES)
		return 0;
	page->nodes = page->nodes ?: allocated(calloc(CODE_PAGE, sizeof(*page->nodes)));
	*vector_add(&graph->nodes) = (struct node){ .addr = addr, .instruction = *instruction };
	return page->nodes[addr % CODE_PAGE] = graph->nodes.count - 1;
}

u32 node_at(struct graph *graph, u64 addr)
{
	struct snapshot_page *page = read_page(graph->snapshot, addr);
	struct instruction instruction;
	u8 joined[LONGEST_INSTRUCTION];
	struct code code;

	if (!page || !page->memory.is_executable)
		return 0;
	if (page->nodes && page->nodes[addr % CODE_PAGE])
		return page->nodes[addr % CODE_PAGE];

	code = (struct code){ page->memory.bytes + addr % CODE_PAGE, addr, CODE_PAGE - addr % CODE_PAGE };
	if (code.size < sizeof(joined))
		code = (struct code){ joined, addr, read_bytes(graph->snapshot, addr, joined, sizeof(joined)) };
	return graph->machine.set->decode(graph->decoder, &code, &instruction) ?
	       add_node(graph, page, addr, &instruction) : 0;
}

static void add_edge(struct graph *graph, u32 from, u32 to, enum edge_kind kind)
{
	struct node *nodes = graph->nodes.items;

	if (!to || graph->edges.count >= MOST_EDGES)
		return;
	*vector_add(&graph->edges) = (struct edge){ from, to, nodes[to].first_in, nodes[from].first_out, kind };
	nodes[to].first_in = nodes[from].first_out = graph->edges.count - 1;
}

/* The instruction that has last set REG on the straight way to node NR. */
static u32 setter_of(const struct graph *graph, u32 nr, u32 reg)
{
	for (int left = LOOK_BACK; left && (nr = graph->nodes.items[nr].previous); left--) {
		if (graph->nodes.items[nr].instruction.flow == FLOW_CALL)
			break;
		if (writes(&graph->nodes.items[nr].instruction, reg))
			return nr;
	}
	return 0;
}

static bool evaluate(struct graph *graph, u32 nr, const struct effect *effect, int depth, u64 *value);

static bool value_before(struct graph *graph, u32 nr, u8 reg, int depth, u64 *value)
{
	*value = 0;
	if (reg == NO_REG)
		return true;
	nr = depth < LOOK_BACK ? setter_of(graph, nr, reg) : 0;
	return nr && evaluate(graph, nr, effect_on(&graph->nodes.items[nr].instruction, reg), depth + 1, value);
}

/* Find the constant that EFFECT of node NR yields.  What a word in memory has now is one way that it can go. */
static bool evaluate(struct graph *graph, u32 nr, const struct effect *effect, int depth, u64 *value)
{
	u64 base, mask;

	if (!effect || effect->index != NO_REG || !value_before(graph, nr, effect->base, depth, &base))
		return false;
	mask = effect->width < sizeof(mask) ? (1ULL << 8 * effect->width) - 1 : ~0ULL;
	switch (effect->operation) {
	case OP_SET:
		*value = (base + effect->offset) & mask;
		return true;
	case OP_INSERT:
		*value = (base & ~(mask << effect->shift)) | (effect->offset & mask) << effect->shift;
		return true;
	case OP_LOAD:
		return !~mask &&
		       read_bytes(graph->snapshot, base + effect->offset, value, sizeof(*value)) == sizeof(*value);
	default:
		return false;
	}
}

u64 target_of(struct graph *graph, u32 nr)
{
	const struct instruction *instruction = &graph->nodes.items[nr].instruction;
	u64 target;

	if (instruction->is_direct)
		return instruction->target;
	return evaluate(graph, nr, effect_on(instruction, TARGET_REG), 0, &target) ? target : 0;
}

bool is_disguised_jump(const struct graph *graph, u32 nr)
{
	const struct sframe_abi *abi = graph->machine.abi;
	const u32 push = graph->nodes.items[nr].previous;
	const struct instruction *instruction = &graph->nodes.items[push].instruction;
	const struct effect *store = instruction->effects, *load;

	if (abi->ra_reg != SFRAME_NO_REG || !effect_on(instruction, abi->sp_reg) || store->operation != OP_STORE ||
	    store->reg == NO_REG)
		return false;
	load = effect_on(&graph->nodes.items[setter_of(graph, push, store->reg)].instruction, store->reg);
	return load && load->operation == OP_LOAD && load->base != abi->sp_reg && load->base != abi->fp_reg;
}

/* An interpreter that drops its arguments pops the return address, and jumps to it. */
u8 return_register(const struct graph *graph, u32 nr)
{
	const struct instruction *instruction = &graph->nodes.items[nr].instruction, *setter;
	const struct effect *target = effect_on(instruction, TARGET_REG), *load;
	const u32 sp_reg = graph->machine.abi->sp_reg;

	if (!target || target->operation != OP_SET || instruction->flow == FLOW_CALL)
		return NO_REG;
	if (instruction->flow == FLOW_RETURN)
		return target->base;
	setter = &graph->nodes.items[setter_of(graph, nr, target->base)].instruction;
	load = effect_on(setter, target->base);
	return graph->machine.abi->ra_reg == SFRAME_NO_REG && load && load->operation == OP_LOAD &&
	       load->base == sp_reg && writes(setter, sp_reg) ? target->base : NO_REG;
}

static u32 table_of(struct graph *graph, u32 nr)
{
	const struct effect *load = effect_on(&graph->nodes.items[nr].instruction, TARGET_REG);
	struct snapshot_page *page;
	u64 addr;

	if (!load || load->operation != OP_LOAD || load->index == NO_REG || 1 << load->shift != SFRAME_WORD_SIZE ||
	    !value_before(graph, nr, load->base, 0, &addr))
		return 0;
	addr += load->offset;
	page = read_page(graph->snapshot, addr);
	if (!page)
		return 0;
	return known_node(graph, addr) ?: add_node(graph, page, addr, &(struct instruction){ .flow = FLOW_JUMP });
}

/* The table ends where it leaves the mapping that its first entry is in. */
static void expand_table(struct graph *graph, u32 nr)
{
	u64 entries[LONGEST_TABLE];
	size_t size = read_bytes(graph->snapshot, graph->nodes.items[nr].addr, entries, sizeof(entries));
	size_t count = size / sizeof(*entries);
	const struct snapshot_page *first = count ? read_page(graph->snapshot, *entries) : NULL;

	for (size_t i = 0; first && i < count && graph->edges.count < MOST_EDGES; i++) {
		if (entries[i] < first->memory.mapping.start || entries[i] >= first->memory.mapping.end)
			break;
		add_edge(graph, nr, node_at(graph, entries[i]), EDGE_OF_TABLE);
	}
}

static bool is_last_system_call(struct graph *graph, u32 nr)
{
	const struct instruction_set *set = graph->machine.set;
	u64 number;

	return value_before(graph, nr, set->number_reg, 0, &number) &&
	       (number == set->exit || number == set->exit_group || number == set->sigreturn ||
		number == set->clone || number == set->clone3);
}

/* Compilers do so in short helpers of their own. */
static u16 popped_by_callee(struct graph *graph, u32 call)
{
	const u32 sp_reg = graph->machine.abi->sp_reg;
	u32 nr = graph->machine.abi->ra_reg == SFRAME_NO_REG && setter_of(graph, call, sp_reg) ?
		 node_at(graph, target_of(graph, call)) : 0;

	for (int left = LONGEST_HELPER; nr && left; left--) {
		const struct node *node = &graph->nodes.items[nr];

		if (node->instruction.flow == FLOW_RETURN)
			return effect_on(&node->instruction, sp_reg)->offset - SFRAME_WORD_SIZE;
		nr = can_fall_through(&node->instruction) ? node_at(graph, node->addr + node->instruction.size) : 0;
	}
	return 0;
}

/* A callee that pops its return address at once goes on in its caller's frame.  Return where. */
static u32 past_popped_return(struct graph *graph, u64 callee)
{
	const u32 sp_reg = graph->machine.abi->sp_reg;
	const u32 nr = node_at(graph, callee);
	const struct instruction *first = &graph->nodes.items[nr].instruction;
	const struct effect *load = first->effects;

	return graph->machine.abi->ra_reg == SFRAME_NO_REG && first->flow == FLOW_NEXT && effect_on(first, sp_reg) &&
	       load->operation == OP_LOAD && load->base == sp_reg &&
	       !(preserved_by_abi(&graph->machine) >> load->reg & 1) ? node_at(graph, callee + first->size) : 0;
}

static void go_straight_on(struct graph *graph, u32 nr, enum edge_kind kind)
{
	u32 next = node_at(graph, graph->nodes.items[nr].addr + graph->nodes.items[nr].instruction.size);

	add_edge(graph, nr, next, kind);
	graph->nodes.items[nr].next = next;
	if (next && !graph->nodes.items[next].previous)
		graph->nodes.items[next].previous = nr;
}

static void expand(struct graph *graph, u32 nr)
{
	const struct instruction instruction = graph->nodes.items[nr].instruction;
	u16 popped;
	u64 target;

	if (graph->nodes.items[nr].is_expanded)
		return;
	graph->nodes.items[nr].is_expanded = true;
	if (!instruction.size) {
		expand_table(graph, nr);
		return;
	}

	popped = instruction.flow == FLOW_CALL ? popped_by_callee(graph, nr) : 0;
	graph->nodes.items[nr].popped = popped;
	if (can_fall_through(&instruction) && (instruction.flow != FLOW_SYSTEM_CALL || !is_last_system_call(graph, nr)))
		go_straight_on(graph, nr, instruction.flow == FLOW_CALL ? EDGE_AFTER_CALL : EDGE_SURE);
	if (instruction.flow != FLOW_JUMP && !is_branch(&instruction))
		return;
	target = target_of(graph, nr);
	add_edge(graph, nr, target ? node_at(graph, target) : table_of(graph, nr), EDGE_SURE);
}

void sweep(struct graph *graph, u64 start, u64 end)
{
	const unsigned int alignment = graph->machine.set->alignment;

	for (u64 addr = start & -(u64)alignment; addr < end;) {
		const struct snapshot_page *page = read_page(graph->snapshot, addr);
		u32 nr;

		if (!page || !page->memory.is_executable) {
			addr = page_start(addr) + CODE_PAGE ?: end;
			continue;
		}

		/* The last zero of some padding would swallow the start of what follows. */
		nr = alignment > 1 || page->memory.bytes[addr % CODE_PAGE] ? node_at(graph, addr) : 0;
		expand(graph, nr);
		addr += graph->nodes.items[nr].instruction.size ?: alignment;
	}
}

void explore(struct graph *graph, node_list *queue, size_t more)
{
	const size_t most = min(graph->nodes.count + more, (size_t)MOST_NODES);
	const u32 visit = ++graph->nr_visits;

	for (size_t done = 0; done < queue->count && graph->nodes.count < most; done++) {
		u32 nr = queue->items[done];

		expand(graph, nr);
		for_each_edge(edge, graph, nr, out) {
			if (graph->nodes.items[edge->to].visit != visit)
				*vector_add(queue) = edge->to;
			graph->nodes.items[edge->to].visit = visit;
		}
	}
}

void look_into_callees(struct graph *graph, size_t more)
{
	node_list queue = { 0 };

	for (u32 nr = 1, count = graph->nodes.count; nr < count; nr++) {
		const struct instruction *instruction = &graph->nodes.items[nr].instruction;
		const u32 goes_on = instruction->flow == FLOW_CALL && instruction->is_direct ?
				    past_popped_return(graph, instruction->target) : 0;

		add_edge(graph, nr, goes_on, EDGE_SURE);
		if (goes_on)
			*vector_add(&queue) = goes_on;
	}
	explore(graph, &queue, more);
	free(queue.items);
}

u32 call_before(const struct graph *graph, u64 addr)
{
	for (unsigned int size = 1; size <= LONGEST_INSTRUCTION; size++) {
		u32 nr = known_node(graph, addr - size);

		if (graph->nodes.items[nr].instruction.flow == FLOW_CALL &&
		    graph->nodes.items[nr].instruction.size == size)
			return nr;
	}
	return 0;
}
