// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Run the decoder on a table that lies in the kernel's address space.
 *
 * This file also builds in user space; see <linux/sframe_access.h>.
 */
#include "format.h"
#include "resident.h"

/* Check the header of the table at @bytes, and fill in @table. */
bool sframe_open_resident(struct sframe_resident_table *table, const u8 *bytes, size_t size)
{
	struct sframe_memory memory = { .budget = SFRAME_OPENING_BUDGET };
	struct sframe_table *header = &table->header;

	sframe_divert_reads(&memory, bytes, size);
	if (sframe_open(header, &memory, 0, size) != SFRAME_OK ||
	    header->abi != sframe_abi(SFRAME_ARCH_ABI))
		return false;

	header->memory = NULL;
	table->bytes = bytes;
	table->size = size;
	table->is_quick = (header->version == PAGED_VERSION ||
			   (header->version == 3 && (header->flags & FLAG_PC_RELATIVE))) &&
			  header->fixed_ra_offset == -SFRAME_ARCH_CALL_SIZE &&
			  !header->fixed_fp_offset;
	return true;
}

/* Look up @rule, or else @saves, for @pc bytes from @table.  @memory's budget pays. */
enum sframe_status sframe_look_up_resident(struct sframe_memory *memory,
					   const struct sframe_resident_table *table, u64 pc,
					   struct sframe_rule *rule, struct sframe_saves *saves)
{
	struct sframe_table header = table->header;
	enum sframe_status status;

	header.memory = memory;
	sframe_divert_reads(memory, table->bytes, table->size);
	if (rule)
		status = sframe_lookup(&header, pc, rule);
	else
		status = sframe_lookup_saves(&header, pc, saves) ? SFRAME_OK : SFRAME_NO_ENTRY;
	sframe_restore_reads(memory);
	return status;
}
