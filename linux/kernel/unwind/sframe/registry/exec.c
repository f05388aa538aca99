// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Register the objects that exec maps, before their first instruction runs.
 */
#include <linux/string.h>

#include "registry.h"

static const struct elf_phdr *find_table(const struct elf_phdr *phdrs, unsigned int phnum)
{
	for (unsigned int i = 0; i < phnum; i++)
		if (phdrs[i].p_type == PT_GNU_SFRAME)
			return &phdrs[i];
	return NULL;
}

/* There is one 64-bit vDSO, so all processes share the first copy of its table. */
static struct sframe_copy *copy_of_vdso(const void *image, const struct elf_phdr *table)
{
	static struct sframe_copy *shared;
	struct sframe_copy *copy = READ_ONCE(shared);

	if (copy)
		return copy;
	copy = sframe_alloc_copy(table->p_memsz, 0, GFP_KERNEL);
	if (copy)
		memcpy(copy->bytes, image + table->p_offset, copy->size);
	if (!copy || !sframe_check_copy(copy) || cmpxchg(&shared, NULL, copy))
		sframe_put_copy(copy);
	return READ_ONCE(shared);
}

/* Failure costs only stack traces, and must not fail the exec. */
static void register_object(const struct elf_phdr *phdrs, unsigned int phnum,
			    unsigned long load_bias, const void *vdso)
{
	const struct elf_phdr *table = find_table(phdrs, phnum);

	if (!table || !READ_ONCE(sysctl_stacktrace_setup))
		return;

	for (const struct elf_phdr *text = phdrs; text < phdrs + phnum; text++) {
		const struct stacktrace_sframe desc = {
			.table_start	= load_bias + table->p_vaddr,
			.table_length	= table->p_memsz,
			.text_start	= load_bias + text->p_vaddr,
			.text_length	= text->p_memsz,
		};
		struct sframe_entry new __uninitialized;

		if (text->p_type != PT_LOAD || !(text->p_flags & PF_X) ||
		    sframe_make_entry(&new, &desc, vdso ? SFRAME_VDSO : SFRAME_MAPPED))
			continue;
		if (vdso)
			new.copy = copy_of_vdso(vdso, table);
		sframe_register(&new);
	}
}

/**
 * sframe_register_elf - register each executable segment of a mapped object
 * @phdrs:     its program headers
 * @phnum:     how many there are
 * @load_bias: what was added to their addresses
 */
void sframe_register_elf(const struct elf_phdr *phdrs, unsigned int phnum,
			 unsigned long load_bias)
{
	register_object(phdrs, phnum, load_bias, NULL);
}

/* The same for the kernel's own @image, which was linked at 0 and is mapped at @addr. */
void sframe_register_vdso(const void *image, unsigned long addr)
{
	const struct elfhdr *header = image;

	if (header->e_ident[EI_CLASS] == ELFCLASS64)
		register_object(image + header->e_phoff, header->e_phnum, addr, image);
}
