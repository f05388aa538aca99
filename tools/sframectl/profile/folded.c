// SPDX-License-Identifier: GPL-3.0-or-later
#include <inttypes.h>

#include "profile/formats.h"
#include "util/allocate.h"

/* The suffixes are those by which flamegraph.pl chooses a colour. */
static char *fold_name(const struct frame *frame)
{
	char *name = format_string("%s%s", frame->name, frame->kind == FRAME_KERNEL ? "_[k]" :
				   frame->kind == FRAME_INLINED ? "_[i]" : "");

	for (char *semicolon = name; (semicolon = strchr(semicolon, ';'));)
		*semicolon = ':';
	return name;
}

void write_folded(const struct profile *profile, FILE *file)
{
	const struct node *nodes = profile->tree.nodes.items;
	VECTOR(char *) names = { 0 }, stack = { 0 };

	vector_for_each(frame, &profile->frames)
		*vector_add(&names) = fold_name(*frame);
	for (u32 i = 1; i < profile->tree.nodes.count; i++) {
		if (!amount_of(profile, i))
			continue;
		for (u32 node = i; node; node = nodes[node].parent)
			*vector_add(&stack) = names.items[nodes[node].value];
		while (stack.count) {
			fputs_unlocked(stack.items[--stack.count], file);
			putc_unlocked(stack.count ? ';' : ' ', file);
		}
		fprintf(file, "%" PRIu64 "\n", amount_of(profile, i));
	}
	vector_for_each(name, &names)
		free(*name);
	free(names.items);
	free(stack.items);
}
