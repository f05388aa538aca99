// SPDX-License-Identifier: GPL-3.0-or-later
#include "store/key.h"

/* As ld.so does, go by the segments, and take the first. */
static bool find_build_id(struct sframe_key *key, const struct object *object, const GElf_Phdr *segment)
{
	const u8 *loaded = loaded_bytes(object, segment->p_vaddr, segment->p_filesz);
	size_t at = 0, name, id;
	Elf_Data *notes;
	GElf_Nhdr note;

	if (!loaded)
		return false;
	notes = elf_getdata_rawchunk(object->elf, loaded - object->bytes, segment->p_filesz,
				     segment->p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
	while (notes && (at = gelf_getnote(notes, at, &note, &name, &id))) {
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof("GNU") &&
		    !memcmp(loaded + name, "GNU", sizeof("GNU"))) {
			key->id = loaded + id;
			key->id_size = note.n_descsz;
			return true;
		}
	}
	return false;
}

bool store_key(struct sframe_key *key, const struct object *object)
{
	key->layout = sframe_layout(object->segments.items, object->segments.count);
	vector_for_each(segment, &object->segments)
		if (segment->p_type == PT_NOTE && find_build_id(key, object, segment))
			return (key->id_size >= sframe_shortest_id && key->id_size <= sframe_longest_id) ||
			       decline(object->problem, "its build id is not of 8 to 64 bytes");
	return decline(object->problem, "has no build id; link it with --build-id, or use 'sframectl add'");
}
