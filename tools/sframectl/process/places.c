// SPDX-License-Identifier: GPL-3.0-or-later
#include <sys/param.h>

#include "arch/clone.h"
#include "elf/symbols.h"
#include "process/places.h"
#include "process/remapped.h"
#include "table/derive.h"
#include "table/go.h"
#include "util/allocate.h"
#include "util/printable.h"

/* Stripped files have no names for these, but the last call that either makes is no further on than this. */
#define ENTRY_POINT_SIZE 160
#define CLONE_SIZE 160

static void note_go_start(const struct go_function *go, void *context)
{
	struct places *places = context;

	if (is_go_root(go))
		*vector_add(&places->go_starts) = go->range;
}

void places_open(struct places *places, const struct process *process, const struct mapping *mapping)
{
	char *path = mapped_contents(process, mapping->text_of ?: mapping);
	struct links links = { 0 };

	*places = (struct places){ .object.fd = -1, .mapping = mapping };
	places->has_file = path && object_open(&places->object, path, &places->problem) &&
			   (!mapping->text_of || find_bias(process, mapping->text_of, &places->object, &places->bias));
	if (places->has_file && links_read(&links, &places->object))
		visit_go_functions(&links, note_go_start, places);
	links_free(&links);
	free(path);
}

void places_close(struct places *places)
{
	free(places->go_starts.items);
	object_close(&places->object);
}

/* IP's address as the file has it.  Return its segment, or NULL. */
static const GElf_Phdr *find_place(const struct places *places, u64 ip, u64 *addr)
{
	const struct mapping *mapping = places->mapping;
	u64 offset = ip - mapping->start + mapping->offset;

	if (!places->has_file)
		return NULL;
	vector_for_each(segment, &places->object.segments) {
		*addr = mapping->text_of ? ip - places->bias : offset - segment->p_offset + segment->p_vaddr;
		if (segment->p_type == PT_LOAD && *addr - segment->p_vaddr < segment->p_filesz)
			return segment;
	}
	return NULL;
}

bool is_go_start(const struct places *places, u64 ip)
{
	u64 addr;

	vector_for_each(range, &places->go_starts)
		if (find_place(places, ip, &addr) && range->start <= addr && addr < range->end)
			return true;
	return false;
}

bool begins_thread(const struct object *object, u64 addr)
{
	const GElf_Phdr *segment = find_load(object, addr, 1);
	const u64 size = segment ? MIN(addr - segment->p_vaddr, CLONE_SIZE) : 0;
	const struct code before = loaded_code(object, addr - size, size);

	return (object->header.e_entry && addr - object->header.e_entry < ENTRY_POINT_SIZE) ||
	       (before.size && calls_clone(object->arch, &before));
}

bool is_start(const struct places *places, u64 ip)
{
	u64 addr;

	return find_place(places, ip, &addr) && (begins_thread(&places->object, addr) || is_go_start(places, ip));
}

char *name_place(const struct places *places, u64 ip)
{
	struct symbols symbols;
	const char *name;
	u64 addr;

	if (!find_place(places, ip, &addr))
		return NULL;
	symbols_read(&symbols, &places->object);
	name = symbol_name(&symbols, addr);
	symbols_free(&symbols);

	/* A section's name tells too little. */
	return strchr(".?", *name) ? NULL : printable(name);
}

struct search {
	u64 addr, bytes_with_cfi;
	struct span found;
};

static void search_function(const struct function *function, void *context)
{
	struct search *search = context;

	vector_for_each(span, &function->spans) {
		if (span->source == SOURCE_CFI)
			search->bytes_with_cfi += span->end - span->start;
		if (span->start <= search->addr && search->addr < span->end)
			search->found = *span;
	}
}

enum description describe_place(const struct places *places, u64 ip)
{
	struct search search = { .found = { .kind = SPAN_INEXPRESSIBLE, .source = SOURCE_INSTRUCTIONS } };
	const GElf_Phdr *segment = find_place(places, ip, &search.addr);
	const GElf_Shdr *text;
	struct unwind_info info;

	if (!segment)
		return LACKS_UNWIND_TABLES;
	if (unwind_info_read(&info, &places->object))
		derive_rules(&info, search_function, &search);
	unwind_info_free(&info);

	if (search.found.kind != SPAN_INEXPRESSIBLE)
		return HAS_RULE;
	if (search.found.source == SOURCE_CFI)
		return HAS_INEXPRESSIBLE_CFI;
	if (places->go_starts.count)
		return HAS_GO_CODE;
	text = find_section(&places->object, ".text");
	return search.bytes_with_cfi > (text ? text->sh_size : segment->p_filesz) / 2 ? LACKS_CFI : LACKS_UNWIND_TABLES;
}
