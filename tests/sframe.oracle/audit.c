// SPDX-License-Identifier: GPL-3.0-or-later
/* An audit module that sends calls through both ways out of _dl_runtime_profile. */
#include <link.h>

#define UNUSED __attribute__((unused))

#if defined __x86_64__
#define LA(name) la_x86_64_gnu_##name
#define TYPE(name) La_x86_64_##name
#elif defined __aarch64__
#define LA(name) la_aarch64_gnu_##name
#define TYPE(name) La_aarch64_##name
#else
#define LA(name) la_s390_64_gnu_##name
#define TYPE(name) La_s390_64_##name
#endif

unsigned int la_version(unsigned int version)
{
	return version;
}

unsigned int la_objopen(UNUSED struct link_map *map, UNUSED Lmid_t space, UNUSED uintptr_t *cookie)
{
	return LA_FLG_BINDTO | LA_FLG_BINDFROM;
}

Elf64_Addr LA(pltenter)(Elf64_Sym *symbol, UNUSED unsigned int index, UNUSED uintptr_t *from,
			UNUSED uintptr_t *to, UNUSED TYPE(regs) *regs, UNUSED unsigned int *flags,
			const char *name, long *frame_size)
{
	if (name[0] == 'i')
		*frame_size = 32;
	return symbol->st_value;
}

unsigned int LA(pltexit)(UNUSED Elf64_Sym *symbol, UNUSED unsigned int index, UNUSED uintptr_t *from,
			 UNUSED uintptr_t *to, UNUSED const TYPE(regs) *regs, UNUSED TYPE(retval) *result,
			 UNUSED const char *name)
{
	return 0;
}
