// SPDX-License-Identifier: GPL-3.0-or-later
/* Print what the store's format makes of one object. */
#include <inttypes.h>
#include <stdio.h>

#include "dl-sframe-format.h"

int main(void)
{
	const Elf64_Phdr segments[] = {
		{ PT_LOAD, PF_R | PF_X, .p_vaddr = 0x1000, .p_memsz = 0x234 },
		{ PT_GNU_EH_FRAME, PF_R, .p_vaddr = 0x2000, .p_memsz = 0x56 },
	};
	const struct sframe_key key = { (const unsigned char *)"build id", 8, sframe_layout(segments, 2) };
	uint64_t address = sframe_key_address(&key);
	char name[sframe_name_size];

	sframe_key_name(&key, name);
	printf("%s %" PRIx64 " %u %u\n", name, address, sframe_filter_bit(address, false), sframe_filter_bit(address, true));
	return 0;
}
