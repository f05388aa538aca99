// SPDX-License-Identifier: GPL-3.0-or-later
#include "profile/tree.h"
#include "util/allocate.h"

#define FIRST_SLOT_BITS 10

static void make_slots(struct tree *tree, unsigned int bits)
{
	free(tree->slots);
	tree->slots = allocated(bits <= 32 ? calloc((size_t)1 << bits, sizeof(*tree->slots)) : NULL);
	tree->slot_bits = bits;
	for (u32 i = 1; i < tree->nodes.count; i++)
		*find_slot(tree, &tree->nodes.items[i]) = i;
}

u32 add_node(struct tree *tree, const struct node *node, u32 *slot)
{
	const u32 number = *slot = tree->nodes.count;

	*vector_add(&tree->nodes) = *node;
	*vector_add(&tree->weights) = (struct weight){ 0 };
	if (tree->nodes.count > (size_t)1 << (tree->slot_bits - 1))
		make_slots(tree, tree->slot_bits + 1);
	return number;
}

void begin_tree(struct tree *tree)
{
	*tree = (struct tree){ 0 };
	make_slots(tree, FIRST_SLOT_BITS);
	add_node(tree, &(struct node){ 0 }, tree->slots);
}

void free_tree(struct tree *tree)
{
	free(tree->nodes.items);
	free(tree->weights.items);
	free(tree->slots);
}
