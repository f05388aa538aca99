/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Find room for more program headers, at the expense of the sections behind them. */
#ifndef ELF_ROOM_H
#define ELF_ROOM_H

#include <sys/param.h>

#include "elf/layout.h"

#define TABLE_NAME ".sframe"

/* A section that holds a place against other tools. */
#define FILLER_NAME ".gap.sframectl"

#define MAX_MOVES 16

struct move {
	const GElf_Shdr *section;
	u64 offset;		/* Its new place in the headers' segment, or 0 if it has to leave that. */
};

struct room {
	size_t load;		/* Which of the layout's segments holds the headers. */
	u64 load_end;		/* Where that has to end in the file. */
	u64 end;		/* Of the headers and the notes that follow them. */
	size_t nr_moves;
	struct move moves[MAX_MOVES];
};

/*
 * Fill in LAYOUT's segments: the old ones but OLD_LOAD, which can be NULL, and
 * last an empty PT_GNU_SFRAME.  Is there room at its e_phoff for them and one more?
 */
bool make_room(struct room *room, const struct object *object, struct layout *layout,
	       const GElf_Phdr *old_load);

/* Would patchelf, to make room for headers of its own, move code or data of the new file? */
bool crowds_patchelf(const struct object *object, const struct layout *layout);

static inline bool holds(const GElf_Phdr *load, u64 offset)
{
	return load && offset - load->p_offset < load->p_filesz;
}

static inline void move_segment(GElf_Phdr *segment, u64 offset, u64 addr)
{
	segment->p_offset = offset;
	segment->p_vaddr = segment->p_paddr = addr;
}

/* The first offset from START on at which SECTION is aligned as it is now, as are its neighbours. */
static inline u64 place_like(const GElf_Shdr *section, u64 start)
{
	return start + (section->sh_offset - start) % MAX(section->sh_addralign, 8);
}

static inline bool has_contents(const GElf_Shdr *section)
{
	return section->sh_type != SHT_NULL && section->sh_type != SHT_NOBITS && section->sh_size;
}

/*
 * In a program at a fixed address, patchelf moves .dynamic into any gap that it
 * finds behind the headers, though that is read-only.  So the filler goes there.
 */
static inline bool minds_gaps(const struct object *object)
{
	return object->header.e_type == ET_EXEC && find_segment(object, PT_DYNAMIC);
}

/* Is it the old table or filler, whose bytes a new layout has no use for? */
bool is_superseded(const struct object *object, const GElf_Shdr *section);

#endif
