// SPDX-License-Identifier: GPL-3.0-or-later
#include <sys/param.h>

#include "table/stubs.h"

bool is_stub_section(const struct object *object, const GElf_Shdr *section)
{
	const char *name = section_name(object, section);

	if (section->sh_size > UINT32_MAX || !is_code(object, section->sh_addr, section->sh_size))
		return false;
	return is_plt_section(object, section) || !strcmp(name, ".init") || !strcmp(name, ".fini");
}

void scan_stubs(const struct object *object, const GElf_Shdr *section, struct function *function)
{
	const struct code code = loaded_code(object, section->sh_addr, section->sh_size);

	(is_plt_section(object, section) ? object->arch->scan_plt : object->arch->scan_init)(&code, function);
}

void scan_crtstuff(const struct object *object, u64 addr, u64 limit, struct function *function)
{
	const GElf_Phdr *load = find_load(object, addr, 1);
	struct code code;

	if (!load || !(load->p_flags & PF_X))
		return;
	code = loaded_code(object, addr, MIN(limit, load->p_vaddr + load->p_filesz) - addr);
	object->arch->scan_crtstuff(&code, function);
}

bool is_sigreturn_stub(const struct object *object, u64 start, u64 end)
{
	const struct code code = loaded_code(object, start, end - start);

	return is_signal_trampoline(object->arch, &code);
}
