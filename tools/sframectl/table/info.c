// SPDX-License-Identifier: GPL-3.0-or-later
/* Gather what all the sources say of an object's functions. */
#include "table/uncharted.h"
#include "util/hash.h"

static bool read_frames(struct unwind_info *info, const struct object *object)
{
	*info = (struct unwind_info){ .object = object, .frames = calloc(1, sizeof(*info->frames)) };
	return info->frames ? eh_frame_read(info) : fail_for_memory(object->problem);
}

static bool begin_analysis(struct unwind_info *info)
{
	info->uncharted = calloc(1, sizeof(*info->uncharted));
	return info->uncharted ? workshop_begin(&info->uncharted->workshop, info->object) :
	       fail_for_memory(info->object->problem);
}

bool unwind_info_read(struct unwind_info *info, const struct object *object)
{
	if (!read_frames(info, object) || !begin_analysis(info) || !uncharted_read(info->uncharted, info->frames))
		return false;

	if (info->frames->fdes.count || info->uncharted->functions.count)
		return true;
	if (info->nr_unread)
		return fail(object->problem, "every function in .eh_frame has a CIE of an unknown kind");
	return decline(object->problem, object->arch->instruction_set ?
		       "no .eh_frame, and no function among its instructions" : "no .eh_frame");
}

bool unwind_info_read_cfi(struct unwind_info *info, const struct object *object)
{
	if (!read_frames(info, object))
		return false;
	info->is_hasty = true;
	return info->frames->fdes.count ? begin_analysis(info) : decline(object->problem, "no function has CFI");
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
