// SPDX-License-Identifier: GPL-3.0-or-later
/* An audit module that sends calls through both ways out of _dl_runtime_profile. */
#include <link.h>

#define UNUSED __attribute__((unused))

unsigned int la_version(unsigned int version)
{
	return version;
}

unsigned int la_objopen(UNUSED struct link_map *map, UNUSED Lmid_t space, UNUSED uintptr_t *cookie)
{
	return LA_FLG_BINDTO | LA_FLG_BINDFROM;
}

Elf64_Addr la_x86_64_gnu_pltenter(Elf64_Sym *symbol, UNUSED unsigned int index, UNUSED uintptr_t *from,
				  UNUSED uintptr_t *to, UNUSED La_x86_64_regs *regs,
				  UNUSED unsigned int *flags, const char *name, long *frame_size)
{
	if (name[0] == 'i')
		*frame_size = 32;
	return symbol->st_value;
}

unsigned int la_x86_64_gnu_pltexit(UNUSED Elf64_Sym *symbol, UNUSED unsigned int index,
				   UNUSED uintptr_t *from, UNUSED uintptr_t *to,
				   UNUSED const La_x86_64_regs *regs, UNUSED La_x86_64_retval *result,
				   UNUSED const char *name)
{
	return 0;
}
