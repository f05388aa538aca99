// SPDX-License-Identifier: GPL-3.0-or-later
/* Gather what all the sources say of an object's functions. */
#include "table/uncharted.h"
#include "util/hash.h"

bool unwind_info_read(struct unwind_info *info, const struct object *object)
{
	*info = (struct unwind_info){ .object = object, .frames = calloc(1, sizeof(*info->frames)) };
	if (!info->frames)
		return fail_for_memory(object->problem);
	if (!eh_frame_read(info))
		return false;

	if (object->arch->instruction_set) {
		info->uncharted = calloc(1, sizeof(*info->uncharted));
		if (!info->uncharted)
			return fail_for_memory(object->problem);
		if (!uncharted_read(info->uncharted, object, info->frames))
			return false;
	}

	if (info->frames->fdes.count || (info->uncharted && info->uncharted->functions.count))
		return true;
	if (info->nr_unread)
		return fail(object->problem, "every function in .eh_frame has a CIE of an unknown kind");
	return decline(object->problem, info->uncharted ? "no .eh_frame, and no function among its instructions" :
		       "no .eh_frame");
}

void unwind_info_free(struct unwind_info *info)
{
	if (info->uncharted)
		uncharted_free(info->uncharted);
	if (info->frames) {
		free(info->frames->commons.items);
		free(info->frames->fdes.items);
	}
	free(info->uncharted);
	free(info->frames);
}

u64 unwind_info_hash(const struct unwind_info *info)
{
	u64 hash = SFRAME_HASH_START;

	vector_for_each(common, &info->frames->commons)
		hash = sframe_hash(sframe_hash(hash, common->code_factor), common->data_factor);
	vector_for_each(fde, &info->frames->fdes)
		hash = hash_bytes(sframe_hash(sframe_hash(hash, fde->start), fde->end), fde->instructions.at,
				  fde->instructions.end - fde->instructions.at);
	return hash;
}
