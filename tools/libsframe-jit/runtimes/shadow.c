// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A table of two levels leads from an address to its shadow.  Its lower level is
 * never freed, so munmap() can ask about any memory without a lock.  It has to:
 * an allocator calls it with a lock of its own, and ours is held across malloc().
 */
#include <stdatomic.h>
#include <sys/param.h>

#include "runtimes/shadow.h"

/* Two levels cover 48 bits.  Linux maps nothing higher unless it is asked to. */
#define LEVEL_SIZE (1UL << 18)
#define LEAF_SPAN (LEVEL_SIZE * SHADOW_PAGE)

/* Changes with so many equal bytes between them count as two. */
#define LEAST_GAP 32

#define COMPARED_AT_ONCE 64

typedef struct shadow *_Atomic shadow_slot;

static shadow_slot *_Atomic leaves[LEVEL_SIZE];
static const u8 zeros[SHADOW_PAGE];

static shadow_slot *slot_of(u64 addr)
{
	shadow_slot *leaf = addr / LEAF_SPAN < LEVEL_SIZE ? leaves[addr / LEAF_SPAN] : NULL;

	return leaf ? &leaf[addr / SHADOW_PAGE % LEVEL_SIZE] : NULL;
}

struct shadow *find_shadow(u64 addr)
{
	shadow_slot *slot = slot_of(addr);

	return slot ? *slot : NULL;
}

/* Return the first page from ADDR on that has a shadow, or at least END. */
static u64 next_shadow(u64 addr, u64 end)
{
	while (addr < end && addr < LEVEL_SIZE * LEAF_SPAN) {
		const shadow_slot *slot = slot_of(addr);

		if (slot && *slot)
			return addr;
		addr += slot ? SHADOW_PAGE : LEAF_SPAN - addr % LEAF_SPAN;
	}
	return end;
}

bool has_shadow(struct range pages)
{
	return next_shadow(pages.start, pages.end) < pages.end;
}

bool add_shadows(struct range pages)
{
	for (u64 addr = pages.start; addr < pages.end; addr += SHADOW_PAGE) {
		shadow_slot *slot;

		if (addr / LEAF_SPAN < LEVEL_SIZE && !leaves[addr / LEAF_SPAN])
			leaves[addr / LEAF_SPAN] = calloc(LEVEL_SIZE, sizeof(shadow_slot));
		slot = slot_of(addr);
		if (slot && !*slot)
			*slot = calloc(1, sizeof(struct shadow));
		if (!slot || !*slot)
			return false;
	}
	return true;
}

void remove_shadows(struct range pages)
{
	for (u64 addr = pages.start; (addr = next_shadow(addr, pages.end)) < pages.end;) {
		struct shadow *shadow = atomic_exchange(slot_of(addr), NULL);

		free(shadow->bytes);
		free(shadow);
	}
}

struct comparison {
	struct changes *changes;
	size_t streak;
};

static void note_change(struct comparison *comparison, u64 addr)
{
	struct changes *changes = comparison->changes;
	struct change *last = changes->list.count ? &changes->list.items[changes->list.count - 1] : NULL;

	comparison->streak = last && last->range.end == addr ? comparison->streak + 1 : 1;
	if (last && addr - last->range.end < LEAST_GAP) {
		last->range.end = addr + 1;
		last->longest_streak = MAX(last->longest_streak, comparison->streak);
	} else {
		vector_push(&changes->list, (struct change){ { addr, addr + 1 }, 1 });
	}
}

/* Another thread may be writing, so each byte that counts is read once. */
static void update_page(struct comparison *comparison, u8 *copy, const u8 *page)
{
	for (size_t block = 0; block < SHADOW_PAGE; block += COMPARED_AT_ONCE) {
		if (!memcmp(copy + block, page + block, COMPARED_AT_ONCE))
			continue;
		for (size_t i = block; i < block + COMPARED_AT_ONCE; i++) {
			u8 byte = page[i];

			if (copy[i] != byte)
				note_change(comparison, (uintptr_t)page + i);
			copy[i] = byte;
		}
	}
}

void update_shadows(struct range pages, struct changes *changes)
{
	struct comparison comparison = { .changes = changes };

	for (u64 addr = pages.start; addr < pages.end; addr += SHADOW_PAGE) {
		struct shadow *shadow = find_shadow(addr);
		const u8 *page = (const u8 *)(uintptr_t)addr;

		if (!shadow || !memcmp(shadow->bytes ?: zeros, page, SHADOW_PAGE))
			continue;
		if (!shadow->bytes)
			shadow->bytes = calloc(1, SHADOW_PAGE);
		if (shadow->bytes)
			update_page(&comparison, shadow->bytes, page);
		else
			changes->list.failed = true;
	}
}

void read_shadows(struct range range, u8 *out)
{
	for (u64 addr = range.start, size; addr < range.end; addr += size) {
		const struct shadow *shadow = find_shadow(addr);

		size = MIN(SHADOW_PAGE - addr % SHADOW_PAGE, range.end - addr);
		out = mempcpy(out, (shadow && shadow->bytes ? shadow->bytes : zeros) + addr % SHADOW_PAGE, size);
	}
}
