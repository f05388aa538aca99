// SPDX-License-Identifier: GPL-3.0-or-later
#include <search.h>

#include "profile/profile.h"
#include "util/allocate.h"
#include "util/printable.h"

/* What the namers have said of a site. */
struct named_site {
	VECTOR(u32) frames;	/* Outermost first. */
	bool is_named, is_start;
};

/* What holds for a stack from its outermost frame down to some node. */
struct path {
	u32 node;		/* In the profile. */
	u32 process;
	u16 depth, nr_named;
	bool is_cut;
};

struct maker {
	struct profile *profile;
	struct namers *namers;
	struct tree places;		/* Its nodes are the sites, and all lie below the root. */
	u32 *site_of_node;		/* For each node of the recording, one of those. */
	VECTOR(struct named_site) sites;	/* For each of those. */
	VECTOR(u32) *sites_of_object;		/* For each namer, those by the numbers that it knows. */
};

/* The generated code of all processes has one path, so the workers of a server share their frames. */
static int by_name(const void *left, const void *right)
{
	const struct frame *a = left, *b = right;

	return strcmp(a->name, b->name) ?: COMPARE(a->kind, b->kind) ?: a->object ? strcmp(a->object->path, b->object->path) : 0;
}

static u32 find_frame(struct profile *profile, const char *name, enum frame_kind kind, const struct code_object *object)
{
	const struct frame key = { readable(name), kind, object, profile->frames.count };
	struct frame *found = find_or_copy(&key, sizeof(key), &profile->frames_by_name, by_name);

	if (found->name == key.name)
		*vector_add(&profile->frames) = found;
	else
		free(key.name);
	return found->number;
}

static u32 find_function(struct profile *profile, const char *name, const struct code_object *object)
{
	return find_frame(profile, name, object->kind == CODE_KERNEL ? FRAME_KERNEL :
			  object->kind == CODE_GENERATED ? FRAME_GENERATED : FRAME_NATIVE, object);
}

/* As in "[libz.so.1+0x4c20]", or without a START, "[libz.so.1]". */
static u32 find_nameless(struct profile *profile, const struct code_object *object, const char *start)
{
	const char *file = basename(object->path) + (*object->path == '[');
	char *name = format_string("[%.*s%s%s]", (int)strlen(file) - (*object->path == '['), file, *start ? "+" : "", start);
	const u32 frame = find_function(profile, name, object);

	free(name);
	return frame;
}

static void take_answer(const struct namer *namer, u32 number, enum answer_kind kind, const char *text, void *context)
{
	struct maker *maker = context;
	struct code_object *object = namer->object;
	struct named_site *site = &maker->sites.items[maker->sites_of_object[object->number - 1].items[number]];

	if (kind == ANSWER_BUILD_ID && !object->build_id) {
		object->build_id = printable(text);
	} else if (kind == ANSWER_START) {
		site->is_start = true;
	} else if (kind == ANSWER_FUNCTION) {
		*vector_add(&site->frames) = find_function(maker->profile, text, object);
		site->is_named = true;
	} else if (kind == ANSWER_NAMELESS) {
		*vector_add(&site->frames) = find_nameless(maker->profile, object, text);
	} else if (kind == ANSWER_INLINED && site->frames.count) {
		*vector_add(&site->frames) = find_frame(maker->profile, text, FRAME_INLINED, object);
	}
}

static void list_sites(struct maker *maker, const struct recording *recording)
{
	const struct node *nodes = recording->tree.nodes.items;
	VECTOR(u32) numbers = { 0 };	/* For each site, the one that its namer knows. */

	*vector_add(&numbers) = 0;
	*vector_add(&maker->sites) = (struct named_site){ 0 };
	for (size_t i = 1; i < recording->tree.nodes.count; i++) {
		struct namer *namer;
		u32 site;

		if (!nodes[i].owner)
			continue;
		namer = &maker->namers->list.items[nodes[i].owner - 1];
		site = maker->site_of_node[i] = child_of(&maker->places, 0, nodes[i].owner, nodes[i].value);
		if (site == numbers.count) {
			*vector_add(&numbers) = namer->sites.count;
			*vector_add(&maker->sites) = (struct named_site){ 0 };
			*vector_add(&maker->sites_of_object[nodes[i].owner - 1]) = site;
			*vector_add(&namer->sites) = (struct site){ nodes[i].value, .number = numbers.items[site] };
		}
		namer->sites.items[numbers.items[site]].is_outermost |= !nodes[nodes[i].parent].owner;
	}
	vector_for_each(namer, &maker->namers->list)
		vector_sort_by_address(&namer->sites);
	free(numbers.items);
}

static bool is_interpreted(const struct recording *recording, const struct node *node)
{
	return recording->objects.list.items[node->owner - 1]->kind == CODE_GENERATED && is_name_word(node->value);
}

/* A stack that has no user part is that of a kernel thread, or of a process in exec or exit. */
static struct path extend_path(struct maker *maker, struct path path, size_t index)
{
	struct profile *profile = maker->profile;
	const struct recording *recording = profile->recording;
	const struct node *node = &recording->tree.nodes.items[index];
	struct named_site *site = &maker->sites.items[maker->site_of_node[index]];
	const struct code_object *object;

	if (!node->owner) {
		const char *name = recording->processes.items[node->value].name;
		const u32 frame = find_frame(profile, *name ? name : "[unknown]", FRAME_PROCESS, NULL);

		return (struct path){ child_of(&profile->tree, 0, 0, frame), .process = node->value };
	}
	object = recording->objects.list.items[node->owner - 1];
	if (!site->frames.count)
		*vector_add(&site->frames) = is_interpreted(recording, node) ?
			find_function(profile, "[interpreted]", object) : find_nameless(profile, object, "");
	vector_for_each(frame, &site->frames)
		path.node = child_of(&profile->tree, path.node, 0, *frame);
	path.is_cut |= !path.depth++ && !site->is_start && object->kind != CODE_KERNEL;
	path.nr_named += site->is_named;
	return path;
}

/* Return the index of the largest of COUNT amounts, which this frees, or -1 if all are 0. */
static ssize_t find_largest(u64 *amounts, size_t count)
{
	ssize_t largest = -1;

	for (size_t i = 0; i < count; i++)
		if (amounts[i] > (largest < 0 ? 0 : amounts[largest]))
			largest = i;
	free(amounts);
	return largest;
}

static void judge(struct maker *maker, const struct path *paths)
{
	const struct recording *recording = maker->profile->recording;
	const struct tree *tree = &recording->tree;
	struct quality *quality = &maker->profile->quality;
	u64 *cuts = allocated(calloc(recording->processes.count + 1, sizeof(*cuts)));
	u64 *nameless = allocated(calloc(recording->objects.list.count + 1, sizeof(*nameless)));
	u64 *below = allocated(calloc(tree->nodes.count, sizeof(*below)));
	ssize_t worst;

	for (size_t i = tree->nodes.count; --i;) {
		const struct node *node = &tree->nodes.items[i];
		const u64 count = amount_in(recording, &tree->weights.items[i]);

		quality->total += count;
		if (!paths[i].is_cut)
			quality->nr_complete += count;
		else if (paths[i].depth >= recording->max_stack)
			quality->nr_too_deep += count;
		else
			cuts[paths[i].process] += count;
		quality->nr_frames += count * paths[i].depth;
		quality->nr_named += count * paths[i].nr_named;
		below[i] += count;
		below[node->parent] += below[i];
		if (node->owner && !maker->sites.items[maker->site_of_node[i]].is_named)
			nameless[is_interpreted(recording, node) ? 0 : node->owner] += below[i];
	}
	worst = find_largest(cuts, recording->processes.count);
	quality->most_cut = worst < 0 ? NULL : &recording->processes.items[worst];
	worst = find_largest(nameless, recording->objects.list.count + 1);
	quality->most_nameless = worst <= 0 ? NULL : recording->objects.list.items[worst - 1];
	free(below);
}

static void free_maker(struct maker *maker)
{
	for (size_t i = 0; i < maker->namers->list.count; i++)
		free(maker->sites_of_object[i].items);
	vector_for_each(site, &maker->sites)
		free(site->frames.items);
	free(maker->sites_of_object);
	free(maker->sites.items);
	free(maker->site_of_node);
	free_tree(&maker->places);
}

void make_profile(struct profile *profile, const struct recording *recording, struct namers *namers)
{
	const struct tree *tree = &recording->tree;
	struct maker maker = {
		profile, namers,
		.site_of_node = allocated(calloc(tree->nodes.count, sizeof(*maker.site_of_node))),
		.sites_of_object = allocated(calloc(recording->objects.list.count, sizeof(*maker.sites_of_object))),
	};
	struct path *paths;

	*profile = (struct profile){ .recording = recording };
	begin_tree(&profile->tree);
	begin_tree(&maker.places);
	list_namers(namers, &recording->objects);
	list_sites(&maker, recording);
	run_namers(namers, take_answer, &maker);

	paths = allocated(calloc(tree->nodes.count, sizeof(*paths)));
	for (size_t i = 1; i < tree->nodes.count; i++) {
		paths[i] = extend_path(&maker, paths[tree->nodes.items[i].parent], i);
		add_weight(&profile->tree.weights.items[paths[i].node], tree->weights.items[i]);
	}
	judge(&maker, paths);
	free(paths);
	free_maker(&maker);
}

static void free_frame(void *frame)
{
	free(((struct frame *)frame)->name);
	free(frame);
}

void free_profile(struct profile *profile)
{
	tdestroy(profile->frames_by_name, free_frame);
	free(profile->frames.items);
	free_tree(&profile->tree);
}
