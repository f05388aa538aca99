// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Register the objects that exec maps, before their first instruction runs.
 */
#include "internal.h"

static const struct elf_phdr *find_table(const struct elf_phdr *phdrs, unsigned int phnum)
{
	for (unsigned int i = 0; i < phnum; i++)
		if (phdrs[i].p_type == PT_GNU_SFRAME)
			return &phdrs[i];
	return NULL;
}

/**
 * sframe_register_elf - register each executable segment of a mapped object
 * @phdrs:     its program headers
 * @phnum:     how many there are
 * @load_bias: what was added to their addresses
 *
 * Failure costs only stack traces, and must not fail the exec.
 */
void sframe_register_elf(const struct elf_phdr *phdrs, unsigned int phnum,
			 unsigned long load_bias)
{
	const struct elf_phdr *table = find_table(phdrs, phnum);

	if (!table || !sframe_enabled())
		return;

	for (const struct elf_phdr *text = phdrs; text < phdrs + phnum; text++) {
		const struct stacktrace_sframe desc = {
			.table_start	= load_bias + table->p_vaddr,
			.table_length	= table->p_memsz,
			.text_start	= load_bias + text->p_vaddr,
			.text_length	= text->p_memsz,
		};
		struct sframe_range range;

		if (text->p_type == PT_LOAD && (text->p_flags & PF_X) &&
		    !sframe_make_range(&range, &desc))
			sframe_register(&range, 0);
	}
}

/* The same for the kernel's own @image, which was linked at 0 and is mapped at @addr. */
void sframe_register_vdso(const void *image, unsigned long addr)
{
	const struct elfhdr *header = image;

	if (header->e_ident[EI_CLASS] == ELFCLASS64)
		sframe_register_elf(image + header->e_phoff, header->e_phnum, addr);
}
