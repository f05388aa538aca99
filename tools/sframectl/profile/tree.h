/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Stacks, as a tree in which those that begin alike share their outer frames. */
#ifndef PROFILE_TREE_H
#define PROFILE_TREE_H

#include "arch/arch.h"
#include "util/hash.h"

/* It comes after its parent.  The first is the root, and stands for no frame. */
struct node {
	u64 value;
	u32 owner, parent;
};

struct weight {
	u64 samples, nanoseconds;
};

struct tree {
	VECTOR(struct node) nodes;
	VECTOR(struct weight) weights;	/* For each node, of the stacks whose innermost frame it is. */
	u32 *slots;			/* A hash table of nodes. */
	unsigned int slot_bits;
};

void begin_tree(struct tree *tree);
void free_tree(struct tree *tree);

u32 add_node(struct tree *tree, const struct node *node, u32 *slot);

static inline u32 *find_slot(const struct tree *tree, const struct node *node)
{
	const u64 hash = (node->value * HASH_MULTIPLIER ^ ((u64)node->owner << 32 | node->parent)) * HASH_MULTIPLIER;

	for (size_t at = hash >> (64 - tree->slot_bits);; at = (at + 1) & (((size_t)1 << tree->slot_bits) - 1))
		if (!tree->slots[at] || !memcmp(&tree->nodes.items[tree->slots[at]], node, sizeof(*node)))
			return &tree->slots[at];
}

/* Find that child of PARENT, or make it. */
static inline u32 child_of(struct tree *tree, u32 parent, u32 owner, u64 value)
{
	const struct node node = { value, owner, parent };
	u32 *slot = find_slot(tree, &node);

	return *slot ?: add_node(tree, &node, slot);
}

static inline void add_weight(struct weight *sum, struct weight more)
{
	sum->samples += more.samples;
	sum->nanoseconds += more.nanoseconds;
}

#endif
