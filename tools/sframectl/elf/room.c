// SPDX-License-Identifier: GPL-3.0-or-later
#include "elf/movable.h"
#include "elf/room.h"
#include "util/allocate.h"

#define SMALLEST_PAGE 4096

/* Which notes follow the headers.  Core dumps keep only that page, and are known by the build id in it. */
enum staying { ALL_NOTES, BUILD_ID, NO_NOTES };

bool is_superseded(const struct object *object, const GElf_Shdr *section)
{
	const char *name = section_name(object, section);

	return !strcmp(name, TABLE_NAME) || !strcmp(name, FILLER_NAME);
}

/* The section with contents that comes first among those that end after OFFSET. */
static const GElf_Shdr *section_from(const struct object *object, u64 offset)
{
	const GElf_Shdr *first = NULL;

	vector_for_each(section, &object->sections)
		if (has_contents(section) && section->sh_offset + section->sh_size > offset &&
		    (!first || section->sh_offset < first->sh_offset) && !is_superseded(object, section))
			first = section;
	return first;
}

static const GElf_Phdr *segment_at(const struct layout *layout, u32 type, u64 offset)
{
	vector_for_each(segment, &layout->segments)
		if (segment->p_type == type && offset - segment->p_offset < segment->p_filesz)
			return segment;
	return NULL;
}

/* Notes that share a PT_NOTE move together. */
static bool continues_notes(const struct layout *layout, const GElf_Shdr *section)
{
	const GElf_Phdr *notes = segment_at(layout, PT_NOTE, section->sh_offset);

	return notes && notes->p_offset < section->sh_offset;
}

static bool stays(const struct object *object, const struct layout *layout, const GElf_Shdr *section,
		  enum staying staying)
{
	const GElf_Shdr *id = find_section(object, ".note.gnu.build-id");

	if (section->sh_type != SHT_NOTE || staying == NO_NOTES)
		return false;
	return staying == ALL_NOTES || (id && segment_at(layout, PT_NOTE, section->sh_offset) ==
					      segment_at(layout, PT_NOTE, id->sh_offset));
}

/* How far into the file LOAD can reach: to the end of its last page, if nothing else is there. */
static u64 limit_of(const struct object *object, const GElf_Phdr *load)
{
	u64 end = load->p_offset + load->p_filesz, limit = roundup(end, SMALLEST_PAGE);
	const GElf_Shdr *next = section_from(object, end);

	if (load->p_flags != PF_R || load->p_filesz != load->p_memsz || !next)
		return end;
	limit = MIN(limit, next->sh_offset);
	vector_for_each(other, &object->segments)
		if (other->p_type == PT_LOAD && other->p_vaddr > load->p_vaddr)
			limit = MIN(limit,
				    load->p_offset + (other->p_vaddr & -SMALLEST_PAGE) - load->p_vaddr);
	return MAX(end, limit);
}

/* In a position-independent file, patchelf takes room for a header for each note, and one more. */
static u64 reach_of_patchelf(const struct object *object, size_t nr_segments)
{
	if (object->header.e_type != ET_DYN)
		return 0;
	vector_for_each(section, &object->sections)
		nr_segments += section->sh_type == SHT_NOTE;
	return sizeof(Elf64_Ehdr) + (nr_segments + 1) * sizeof(Elf64_Phdr);
}

bool crowds_patchelf(const struct object *object, const struct layout *layout)
{
	u64 reach = reach_of_patchelf(object, layout->segments.count);

	vector_for_each(section, &object->sections)
		if (section->sh_type == SHT_PROGBITS && section->sh_size && section->sh_offset <= reach &&
		    !is_superseded(object, section) && strcmp(section_name(object, section), ".interp"))
			return layout->segments.count > object->segments.count;
	return false;
}

/* Is there room at LAYOUT's e_phoff for its segments, and one more? */
static bool find_room(struct room *room, const struct object *object, const struct layout *layout,
		      enum staying staying)
{
	size_t nr_segments = layout->segments.count + 1;
	u64 passed = layout->header.e_phoff, needed = passed + nr_segments * sizeof(Elf64_Phdr), limit;
	const GElf_Phdr *load = segment_at(layout, PT_LOAD, passed);
	const GElf_Shdr *section;

	if (!load || !object->sections.count)
		return false;
	*room = (struct room){ .load = load - layout->segments.items };

	/* A filler takes a byte at least. */
	while ((section = section_from(object, passed)) &&
	       (section->sh_offset < needed + (room->nr_moves && minds_gaps(object)) ||
		continues_notes(layout, section))) {
		struct move move = { .section = section };

		if (room->nr_moves == MAX_MOVES || section->sh_offset < passed || !can_move(object, section))
			return false;
		if (stays(object, layout, section, staying)) {
			move.offset = place_like(section, needed);
			needed = move.offset + section->sh_size;
		}
		room->moves[room->nr_moves++] = move;
		passed = section->sh_offset + section->sh_size;
	}

	limit = limit_of(object, load);
	room->end = needed;
	room->load_end = MAX(load->p_offset + load->p_filesz,
			     MIN(limit, MAX(needed, reach_of_patchelf(object, nr_segments))));
	return needed <= limit;
}

/* Take NOTE out of SEGMENT, if it lies at either end. */
static void trim_note(GElf_Phdr *segment, const GElf_Shdr *note)
{
	if (!note || !holds(segment, note->sh_offset) || note->sh_size > segment->p_filesz)
		return;
	if (note->sh_offset == segment->p_offset)
		move_segment(segment, segment->p_offset + note->sh_size, segment->p_vaddr + note->sh_size);
	else if (note->sh_offset + note->sh_size != segment->p_offset + segment->p_filesz)
		return;
	segment->p_memsz = segment->p_filesz -= note->sh_size;
}

/*
 * A static program at a fixed address has little else to make room with, and
 * neither it nor Linux reads PT_PHDR, the ABI tag, or properties other than by
 * PT_GNU_PROPERTY.  Return whether anything is left of SEGMENT.
 */
static bool trim_segment(const struct object *object, GElf_Phdr *segment)
{
	if (object->header.e_type != ET_EXEC || find_segment(object, PT_DYNAMIC) ||
	    find_segment(object, PT_INTERP))
		return true;
	if (segment->p_type != PT_NOTE)
		return segment->p_type != PT_PHDR;

	trim_note(segment, find_section(object, ".note.ABI-tag"));
	if (find_segment(object, PT_GNU_PROPERTY))
		trim_note(segment, find_section(object, ".note.gnu.property"));
	return segment->p_filesz;
}

static void list_segments(const struct object *object, struct layout *layout, const GElf_Phdr *old_load,
			  bool trimmed)
{
	/* A linker can leave spare headers. */
	size_t wanted = !old_load + !find_segment(object, PT_GNU_SFRAME);

	layout->segments.count = 0;
	vector_for_each(old, &object->segments) {
		GElf_Phdr segment = *old;

		if (old->p_type == PT_NULL && wanted)
			wanted--;
		else if (old != old_load && old->p_type != PT_GNU_SFRAME &&
			 (!trimmed || trim_segment(object, &segment)))
			*vector_add(&layout->segments) = segment;
	}
	*vector_add(&layout->segments) = (GElf_Phdr){ .p_type = PT_GNU_SFRAME };
}

/* Try the gentlest way first. */
bool make_room(struct room *room, const struct object *object, struct layout *layout,
	       const GElf_Phdr *old_load)
{
	if (holds(old_load, layout->header.e_phoff))
		layout->header.e_phoff = sizeof(Elf64_Ehdr);
	list_segments(object, layout, old_load, false);
	if (find_room(room, object, layout, ALL_NOTES))
		return true;

	list_segments(object, layout, old_load, true);
	for (enum staying staying = ALL_NOTES; staying <= NO_NOTES; staying++)
		if (find_room(room, object, layout, staying))
			return true;
	list_segments(object, layout, old_load, false);
	return false;
}
