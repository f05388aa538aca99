// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: hasty FILE all|some
 * Hold the table from CFI alone against the whole knowledge of FILE.  The word says how much
 * of its suspect CFI can be checked in haste.
 */
#include "check.h"
#include "table/table.h"

int main(int argc, char **argv)
{
	struct unwind_info whole, hasty;
	struct problem problem;
	struct new_table table;
	struct object object;
	struct audit audit;
	u8 *bytes;

	require(argc == 3 && elf_version(EV_CURRENT) != EV_NONE && object_open(&object, argv[1], &problem));
	require(unwind_info_read(&whole, &object) && unwind_info_read_cfi(&hasty, &object));
	require(encode_table(&table, &hasty, NULL, TABLE_PAGED) && (bytes = malloc(table_size(&table))));
	place_table(&table, 0, bytes);
	require(audit_table(&audit, &whole, &(struct sframe_memory){ .bytes = bytes, .size = table_size(&table) }));

	check(!audit.defect[0] && audit.right, "it is valid");
	check_equal(audit.wrong + audit.unchecked, 0, "each of its rules is the whole table's");
	if (!strcmp(argv[2], "all")) {
		check_equal(table.sources.bytes[SOURCE_CFI], audit.sources.bytes[SOURCE_CFI],
			    "it has all the right CFI");
	} else {
		check(table.sources.bytes[SOURCE_CFI] < audit.sources.bytes[SOURCE_CFI], "it leaves some CFI out");
		check(table.sources.bytes[SOURCE_CFI] > audit.sources.bytes[SOURCE_CFI] / 2, "and keeps most");
	}
	return checks_done();
}
