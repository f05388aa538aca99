// SPDX-License-Identifier: GPL-3.0-or-later
#include "live/snapshot.h"
#include "util/allocate.h"

static struct snapshot_page **slot_for(struct snapshot *snapshot, u64 addr)
{
	size_t slot = addr / CODE_PAGE * 7 % ARRAY_SIZE(snapshot->pages);

	while (snapshot->pages[slot] && snapshot->pages[slot]->start != page_start(addr))
		slot = (slot + 1) % ARRAY_SIZE(snapshot->pages);
	return &snapshot->pages[slot];
}

static struct snapshot_page *if_readable(struct snapshot_page *page)
{
	return page && page->memory.mapping.end ? page : NULL;
}

struct snapshot_page *known_page(struct snapshot *snapshot, u64 addr)
{
	if (!snapshot->last || snapshot->last->start != page_start(addr))
		snapshot->last = *slot_for(snapshot, addr);
	return if_readable(snapshot->last);
}

struct snapshot_page *read_page(struct snapshot *snapshot, u64 addr)
{
	struct snapshot_page **slot;

	if (known_page(snapshot, addr))
		return snapshot->last;
	slot = slot_for(snapshot, addr);
	if (!*slot && snapshot->nr_pages < MOST_PAGES_READ) {
		snapshot->nr_pages++;
		*slot = allocated(calloc(1, sizeof(**slot)));
		(*slot)->start = page_start(addr);
		snapshot->read((*slot)->start, &(*slot)->memory, snapshot->context);
	}
	return if_readable(*slot);
}

size_t read_bytes(struct snapshot *snapshot, u64 addr, void *bytes, size_t size)
{
	const struct snapshot_page *page;
	size_t done = 0;

	while (done < size && (page = read_page(snapshot, addr + done))) {
		size_t from = (addr + done) % CODE_PAGE, part = min(size - done, CODE_PAGE - from);

		memcpy((u8 *)bytes + done, page->memory.bytes + from, part);
		done += part;
	}
	return done;
}

u64 read_number(struct snapshot *snapshot, u64 addr, size_t size)
{
	u64 number = 0;

	return read_bytes(snapshot, addr, &number, size) == size ? le64toh(number) : 0;
}

void read_text(struct snapshot *snapshot, u64 addr, char *text, size_t room)
{
	text[read_bytes(snapshot, addr, text, room - 1)] = '\0';
}

void free_snapshot(struct snapshot *snapshot)
{
	for (size_t slot = 0; slot < ARRAY_SIZE(snapshot->pages); slot++) {
		if (snapshot->pages[slot])
			free(snapshot->pages[slot]->nodes);
		free(snapshot->pages[slot]);
		snapshot->pages[slot] = NULL;
	}
	snapshot->nr_pages = 0;
	snapshot->last = NULL;
}

void trim_snapshot(struct snapshot *snapshot)
{
	if (snapshot->nr_pages > MOST_PAGES_READ / 2)
		free_snapshot(snapshot);
}
