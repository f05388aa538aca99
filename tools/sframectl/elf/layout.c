// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * No code and no data that code can refer to ever moves, in memory or in the
 * file: profilers keep copies of files by build id, and look up offsets in them.
 * A table goes where the old one was, if it fits, and otherwise into a new
 * segment at the end.
 *
 * That takes one or two more program headers.  They are best kept on the first
 * page, where core dumps, Linux before 5.18 and every tool that rewrites files
 * expect them.  So what is in their way goes to the new segment, provided that
 * only headers point to it.  Failing that, the program headers go there.
 *
 * The file has to stay whole through strip, objcopy and patchelf, each of which
 * takes for granted some habit of linkers.  The comments below name them, and
 * tests/sframe.postlink tries them.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "elf/layout.h"
#include "elf/movable.h"
#include "elf/room.h"
#include "util/allocate.h"

#define TABLE_ALIGNMENT 8

/* The largest hole worth leaving in the file to keep moved headers at base + e_phoff. */
#define MAX_PADDING (64 << 20)

struct planner {
	struct layout *layout;
	const struct object *object;
	const GElf_Phdr *old_load;	/* The old table's own segment, which the new one replaces. */
	GElf_Phdr load;			/* The new one. */
	GElf_Shdr filler;
	VECTOR(const GElf_Shdr *) moved;
};

static u64 align_up(u64 value, u64 alignment)
{
	return alignment > 1 ? roundup(value, alignment) : value;
}

/* Where the contents end, leaving out those of the segment WITHOUT, and the section NAMES. */
static u64 end_of_contents(const struct object *object, const GElf_Phdr *without, const GElf_Shdr *names)
{
	u64 end = sizeof(Elf64_Ehdr);

	if (!holds(without, object->header.e_phoff))
		end = object->header.e_phoff + object->segments.count * sizeof(Elf64_Phdr);
	vector_for_each(segment, &object->segments)
		if (segment->p_filesz && !holds(without, segment->p_offset))
			end = MAX(end, segment->p_offset + segment->p_filesz);
	vector_for_each(section, &object->sections)
		if (has_contents(section) && section != names && !holds(without, section->sh_offset))
			end = MAX(end, section->sh_offset + section->sh_size);
	return end;
}

/* A signature or a payload after the ELF contents is found from the end of the file. */
static bool has_appendix(const struct object *object)
{
	u64 end = end_of_contents(object, NULL, NULL);

	if (object->sections.count)
		end = MAX(end, object->header.e_shoff + object->sections.count * sizeof(Elf64_Shdr));
	for (; end < object->size; end++)
		if (object->bytes[end])
			return true;
	return false;
}

static bool can_follow_table(const GElf_Phdr *segment)
{
	return segment->p_type == PT_GNU_SFRAME || segment->p_type == PT_PHDR ||
	       segment->p_type == PT_INTERP || segment->p_type == PT_NOTE ||
	       segment->p_type == PT_GNU_PROPERTY;
}

/* The segment that holds the table, if all else in it can move. */
static const GElf_Phdr *own_load(const struct object *object)
{
	const GElf_Shdr *table = find_section(object, TABLE_NAME);
	const GElf_Phdr *load = table ? find_load(object, table->sh_addr, table->sh_size) : NULL;
	size_t others = 0;

	if (!load || load == find_segment(object, PT_LOAD) || load->p_flags != PF_R ||
	    load->p_filesz != load->p_memsz)
		return NULL;
	vector_for_each(other, &object->segments)
		if (other != load && other->p_filesz && holds(load, other->p_offset) &&
		    !can_follow_table(other))
			return NULL;
	vector_for_each(section, &object->sections)
		if (has_contents(section) && holds(load, section->sh_offset) &&
		    !is_superseded(object, section) && (++others > MAX_MOVES || !can_move(object, section)))
			return NULL;
	return load;
}

bool has_fragile_layout(const struct object *object)
{
	const GElf_Shdr *table = find_section(object, TABLE_NAME);
	const GElf_Shdr *filler = find_section(object, FILLER_NAME);
	const GElf_Phdr *load = own_load(object);

	if (!load || has_appendix(object))
		return false;
	if (holds(load, object->header.e_phoff))
		return !filler || filler->sh_offset != object->header.e_phoff;
	return table->sh_offset != load->p_offset;
}

static u64 address_in(const GElf_Phdr *load, u64 offset)
{
	return load->p_vaddr + (offset - load->p_offset);
}

static GElf_Phdr *segment_of_type(struct layout *layout, u32 type)
{
	vector_for_each(segment, &layout->segments)
		if (segment->p_type == type)
			return segment;
	return NULL;
}

static GElf_Shdr *planned(const struct planner *planner, const GElf_Shdr *old)
{
	return &planner->layout->sections.items[old - planner->object->sections.items];
}

static void move_section(struct planner *planner, const GElf_Shdr *old, const GElf_Phdr *load, u64 offset)
{
	GElf_Shdr *section = planned(planner, old);

	section->sh_offset = offset;
	section->sh_addr = address_in(load, offset);
	planner->layout->moves_sections |= section->sh_addr != old->sh_addr;
	*vector_add(&planner->moved) = old;
}

/* Each segment goes where the section that it begins with went. */
static void follow_sections(struct planner *planner)
{
	vector_for_each(segment, &planner->layout->segments) {
		if (segment->p_type == PT_LOAD || !segment->p_filesz)
			continue;
		vector_for_each(old, &planner->moved) {
			if ((*old)->sh_offset == segment->p_offset) {
				move_segment(segment, planned(planner, *old)->sh_offset,
					     planned(planner, *old)->sh_addr);
				break;
			}
		}
	}
}

/* Add SIZE bytes to the end of LOAD, and return where in the file they begin. */
static u64 extend(GElf_Phdr *load, u64 size)
{
	load->p_filesz += size;
	load->p_memsz += size;
	return load->p_offset + load->p_filesz - size;
}

static void evict_section(struct planner *planner, const GElf_Shdr *old)
{
	GElf_Phdr *load = &planner->load;
	u64 end = load->p_offset + load->p_filesz, offset = place_like(old, end);

	extend(load, offset - end + old->sh_size);
	move_section(planner, old, load, offset);
}

/* Start an empty segment above all others, in memory and in the file. */
static void begin_load(struct planner *planner)
{
	const struct layout *layout = planner->layout;
	const GElf_Phdr *first = find_segment(planner->object, PT_LOAD);
	u64 page = planner->object->arch->largest_page;
	u64 base = first->p_vaddr - first->p_offset, memory_end = 0, loaded_end = 0;
	u64 offset = align_up(layout->kept_size, MOVABLE_ALIGNMENT);

	vector_for_each(segment, &layout->segments) {
		if (segment->p_type != PT_LOAD)
			continue;
		memory_end = MAX(memory_end, align_up(segment->p_vaddr + segment->p_memsz, page));
		if (segment->p_filesz)
			loaded_end = MAX(loaded_end, segment->p_offset + segment->p_filesz);
	}

	if (layout->moves_headers) {
		/*
		 * GNU strip puts the headers right after the other segments' bytes, and
		 * lowers their address to match.  Match already, and spare it a page.
		 */
		memory_end += page;
		offset += (align_up(loaded_end, 8) - offset) % page;

		/* Linux before 5.18 takes the headers to be at base + e_phoff. */
		if (!(base % page) && memory_end - base <= offset + MAX_PADDING) {
			offset = MAX(offset, memory_end - base + offset % page);
			memory_end = base + offset - offset % page;
		}
	}
	planner->load = (GElf_Phdr){ .p_type = PT_LOAD, .p_flags = PF_R, .p_align = page };
	move_segment(&planner->load, offset, memory_end + offset % page);
}

/*
 * eu-unstrip puts moved headers back, where sections overwrite the last ones.
 * Those had better be ours.
 */
static void insert_load(struct layout *layout, const GElf_Phdr *load)
{
	GElf_Phdr *slot = vector_add(&layout->segments);

	do {
		slot[0] = slot[-1];
		slot--;
	} while (!layout->moves_headers && slot[-1].p_type != PT_LOAD);
	*slot = *load;
}

static void set_filler(struct planner *planner, const GElf_Phdr *load, u64 offset, u64 size)
{
	planner->filler.sh_flags = SHF_ALLOC;
	planner->filler.sh_offset = offset;
	planner->filler.sh_addr = address_in(load, offset);
	planner->filler.sh_size = size;
}

/* patchelf looks for gaps no further than the first section that it takes for data. */
static void fill_gap(struct planner *planner, const GElf_Phdr *load, u64 headers_end,
		     const struct room *room)
{
	const struct object *object = planner->object;
	const GElf_Shdr *filler = find_section(object, FILLER_NAME);
	u64 start = headers_end, end = load->p_offset + load->p_filesz;

	if (filler && filler->sh_offset >= headers_end && !holds(planner->old_load, filler->sh_offset) &&
	    !room->nr_moves) {
		planner->filler = *filler;
		return;
	}
	if (!planner->moved.count)
		return;

	vector_for_each(old, &object->sections) {
		const GElf_Shdr *section = planned(planner, old);

		if (has_contents(old) && old->sh_type != SHT_NOTE && !is_superseded(object, old) &&
		    section->sh_offset >= headers_end)
			end = MIN(end, section->sh_offset);
	}
	vector_for_each(section, &planner->layout->sections)
		if (section->sh_type == SHT_NOTE && section->sh_offset < end)
			start = MAX(start, section->sh_offset + section->sh_size);
	if (start < end)
		set_filler(planner, load, start, end - start);
}

static void clear_room(struct planner *planner, const struct room *room)
{
	GElf_Phdr *load = &planner->layout->segments.items[room->load];

	extend(load, room->load_end - load->p_offset - load->p_filesz);
	for (const struct move *move = room->moves; move < room->moves + room->nr_moves; move++) {
		if (move->offset)
			move_section(planner, move->section, load, move->offset);
		else
			evict_section(planner, move->section);
	}

	/* Even an empty section may not lie among the headers, or GNU strip complains. */
	vector_for_each(section, &planner->layout->sections) {
		if (section->sh_flags & SHF_ALLOC && !section->sh_size && holds(load, section->sh_offset) &&
		    section->sh_offset >= planner->layout->header.e_phoff && section->sh_offset < room->end) {
			section->sh_offset = room->end;
			section->sh_addr = address_in(load, room->end);
			planner->layout->moves_sections = true;
		}
	}
}

/*
 * elfutils clears whatever lies between sections, so the filler covers the
 * headers.  GNU strip writes them anew at the start of their segment, wherever
 * they were, so that much stays free.
 */
static void move_headers(struct planner *planner, u64 size)
{
	extend(&planner->load, size);
	planner->layout->header.e_phoff = extend(&planner->load, size);
	set_filler(planner, &planner->load, planner->layout->header.e_phoff, size);
}

static void add_load(struct planner *planner, u64 table_size)
{
	const struct object *object = planner->object;
	struct layout *layout = planner->layout;
	GElf_Phdr *load = &planner->load, *headers_load = load, *headers;
	u64 headers_size;
	struct room room;

	layout->moves_headers = !make_room(&room, object, layout, planner->old_load);
	headers_size = (layout->segments.count + 1) * sizeof(Elf64_Phdr);
	begin_load(planner);
	if (layout->moves_headers)
		move_headers(planner, headers_size);

	/*
	 * Of two segments that begin together, llvm-strip up to 16 aligns only the
	 * one that is listed first.  So PT_INTERP may not begin this one; the table does.
	 */
	layout->table_offset = extend(load, table_size);
	layout->table_addr = address_in(load, layout->table_offset);
	layout->table_room = table_size;

	if (!layout->moves_headers) {
		clear_room(planner, &room);
		headers_load = &layout->segments.items[room.load];
	}
	vector_for_each(old, &object->sections)
		if (has_contents(old) && holds(planner->old_load, old->sh_offset) &&
		    !is_superseded(object, old))
			evict_section(planner, old);
	follow_sections(planner);
	if (!layout->moves_headers && minds_gaps(object))
		fill_gap(planner, headers_load, layout->header.e_phoff + headers_size, &room);

	headers = segment_of_type(layout, PT_PHDR);
	if (headers) {
		move_segment(headers, layout->header.e_phoff,
			     address_in(headers_load, layout->header.e_phoff));
		headers->p_filesz = headers->p_memsz = headers_size;
	}
	insert_load(layout, load);
	layout->header.e_phnum = layout->segments.count;
	layout->crowds_patchelf = crowds_patchelf(object, layout);
}

/* With no section of code, rules are derived from all of an executable segment, so none of it may change. */
static bool passes_for_code(const struct object *object, const GElf_Shdr *table)
{
	vector_for_each(section, &object->sections)
		if (is_code_section(object, section))
			return false;
	return is_code(object, table->sh_addr, table->sh_size);
}

/* Only a section header proves that the old segment holds nothing but a table. */
static bool reuse_old_place(struct layout *layout, const struct object *object, u64 table_size)
{
	const GElf_Shdr *old = find_section(object, TABLE_NAME);

	if (!old || !find_segment(object, PT_GNU_SFRAME) || !has_contents(old) ||
	    old->sh_size < table_size || old->sh_addr % TABLE_ALIGNMENT ||
	    loaded_bytes(object, old->sh_addr, old->sh_size) != object->bytes + old->sh_offset ||
	    has_fragile_layout(object) || passes_for_code(object, old))
		return false;

	vector_for_each(segment, &object->segments)
		*vector_add(&layout->segments) = *segment;
	layout->table_offset = old->sh_offset;
	layout->table_addr = old->sh_addr;
	layout->table_room = old->sh_size;
	return true;
}

static void set_section(struct planner *planner, const char *name, GElf_Shdr section)
{
	const struct object *object = planner->object;
	const GElf_Shdr *old = find_section(object, name);
	struct layout *layout = planner->layout;

	if (old) {
		section.sh_name = old->sh_name;
		*planned(planner, old) = section;
	} else if (section.sh_size) {
		section.sh_name = object->sections.items[object->names_section].sh_size +
				  layout->new_names.count;
		strcpy(vector_extend(&layout->new_names, strlen(name) + 1), name);
		*vector_add(&layout->sections) = section;
	}
}

/* The section names and headers go last. */
static void plan_sections(struct planner *planner, u64 table_size)
{
	struct layout *layout = planner->layout;
	u64 end = layout->kept_size;

	set_section(planner, TABLE_NAME, (GElf_Shdr){
		.sh_type = SHT_GNU_SFRAME, .sh_flags = SHF_ALLOC, .sh_addr = layout->table_addr,
		.sh_offset = layout->table_offset, .sh_size = table_size,
		.sh_addralign = TABLE_ALIGNMENT,
	});
	if (layout->adds_load) {
		GElf_Shdr *names;

		set_section(planner, FILLER_NAME, planner->filler);
		names = &layout->sections.items[planner->object->names_section];
		names->sh_offset = planner->load.p_offset + planner->load.p_filesz;
		names->sh_size += layout->new_names.count;
		end = names->sh_offset + names->sh_size;
	}

	layout->header.e_shoff = align_up(end, 8);
	layout->header.e_shnum = layout->sections.count < SHN_LORESERVE ? layout->sections.count : 0;
	layout->sections.items[0].sh_size = layout->header.e_shnum ? 0 : layout->sections.count;
}

bool plan_layout(struct layout *layout, const struct object *object, u64 table_size)
{
	struct planner planner = { .layout = layout, .object = object,
				   .filler = { .sh_type = SHT_PROGBITS, .sh_addralign = 1 } };
	GElf_Phdr *segment;

	*layout = (struct layout){ .header = object->header };
	if (has_appendix(object))
		return fail(object->problem, "other data is appended to the ELF file, "
			    "and might not be found after a rewrite");
	vector_for_each(old, &object->sections)
		*vector_add(&layout->sections) = *old;

	layout->adds_load = !reuse_old_place(layout, object, table_size);
	if (layout->adds_load) {
		planner.old_load = own_load(object);
		layout->kept_size = end_of_contents(object, planner.old_load, !planner.old_load ? NULL :
						    &object->sections.items[object->names_section]);
		add_load(&planner, table_size);
	} else {
		layout->kept_size = end_of_contents(object, NULL, NULL);
	}

	segment = segment_of_type(layout, PT_GNU_SFRAME);
	*segment = (GElf_Phdr){ .p_type = PT_GNU_SFRAME, .p_flags = PF_R, .p_filesz = table_size,
				.p_memsz = table_size, .p_align = TABLE_ALIGNMENT };
	move_segment(segment, layout->table_offset, layout->table_addr);

	if (object->sections.count)
		plan_sections(&planner, table_size);
	free(planner.moved.items);
	return true;
}

void free_layout(struct layout *layout)
{
	free(layout->segments.items);
	free(layout->sections.items);
	free(layout->new_names.items);
}
