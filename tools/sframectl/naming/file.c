// SPDX-License-Identifier: GPL-3.0-or-later
/* libdwfl finds debug files by build id, by link and through debuginfod.  A namer ends soon, so nothing is freed. */
#include <inttypes.h>

#include "naming/file.h"
#include "naming/functions.h"
#include "naming/inlines.h"
#include "util/allocate.h"

#define MOST_UNDERSCORES 3

static void turn_offsets_into_addresses(site_list *sites, Elf *elf)
{
	VECTOR(GElf_Phdr) code = { 0 };
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++)
		if (header.p_type == PT_LOAD && header.p_flags & PF_X)
			*vector_add(&code) = header;
	vector_for_each(site, sites) {
		const u64 offset = site->addr;

		site->addr = 0;
		vector_for_each(segment, &code)
			if (offset - segment->p_offset < segment->p_filesz)
				site->addr = offset - segment->p_offset + segment->p_vaddr;
	}
	vector_sort_by_address(sites);
	free(code.items);
}

/* Of a function's aliases, users know the one that is exported and has the fewest underscores. */
static u8 rank_of(const GElf_Sym *symbol, const char *name)
{
	const size_t nr_underscores = min(strspn(name, "_"), (size_t)MOST_UNDERSCORES);

	return 1 + (GELF_ST_BIND(symbol->st_info) != STB_LOCAL) * (MOST_UNDERSCORES + 1) + MOST_UNDERSCORES - nr_underscores;
}

/* Hand-written functions often have no size or type, and a signal trampoline's FDE begins a byte early. */
static void name_by_start(site_list *sites, const char *name, u64 addr)
{
	for_each_site_in(site, sites, addr - 1, UINT64_MAX) {
		if (!site->has_start || addr - site->start > 1)
			break;
		site->name = site->name ?: name;
	}
}

static void read_symbols(site_list *sites, Dwfl_Module *module, bool goes_by_start)
{
	for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++) {
		GElf_Word section;
		GElf_Addr addr;
		GElf_Sym symbol;
		const char *name = dwfl_module_getsym_info(module, i, &symbol, &addr, &section, NULL, NULL);
		const int type = name ? GELF_ST_TYPE(symbol.st_info) : STT_FILE;

		/* aarch64 marks its code with symbols such as "$x". */
		if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) || !section || !*name || *name == '$')
			continue;
		if (goes_by_start) {
			name_by_start(sites, name, addr);
			continue;
		}
		for_each_site_in(site, sites, addr, addr + symbol.st_size) {
			if (rank_of(&symbol, name) > site->rank) {
				site->rank = rank_of(&symbol, name);
				site->name = name;
			}
		}
	}
}

static void answer_with_build_id(Dwfl_Module *module, FILE *answers)
{
	const unsigned char *id;
	GElf_Addr addr;
	const int size = dwfl_module_build_id(module, &id, &addr);
	char text[2 * 64 + 1] = "";

	for (size_t i = 0; (int)i < size && 2 * i + 2 < sizeof(text); i++)
		sprintf(text + 2 * i, "%02x", id[i]);
	answer(answers, 0, ANSWER_BUILD_ID, text);
}

static void answer_with_functions(const site_list *sites, FILE *answers)
{
	vector_for_each(site, sites) {
		char start[24];

		if (site->name) {
			answer_with_symbol(answers, site->number, ANSWER_FUNCTION, site->name);
		} else if (site->has_start) {
			snprintf(start, sizeof(start), "%#" PRIx64, site->start);
			answer(answers, site->number, ANSWER_NAMELESS, start);
		}
	}
}

struct file_of_names open_for_names(int fd, const char *path)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_standard_find_debuginfo };
	Dwfl *session = allocated(dwfl_begin(&callbacks));
	Elf *untouched = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	Dwfl_Module *module = dwfl_report_elf(session, path, path, fd, 0, true);
	Dwarf_Addr bias;

	if (!module || dwfl_report_end(session, NULL, NULL) || !dwfl_module_getelf(module, &bias))
		return (struct file_of_names){ 0 };
	dwfl_module_getdwarf(module, &bias);
	dwfl_module_getsymtab(module);
	return (struct file_of_names){ module, untouched };
}

void name_file(site_list *sites, const struct file_of_names *file, FILE *answers)
{
	Dwfl_Module *module = file->module;
	struct problem ignored = { 0 };
	struct object object;
	Dwarf_Addr bias;
	Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);
	size_t size;
	char *bytes;

	answer_with_build_id(module, answers);
	turn_offsets_into_addresses(sites, file->untouched);
	read_symbols(sites, module, false);
	bytes = elf_rawfile(file->untouched, &size);
	if (bytes && object_open_memory(&object, bytes, size, &ignored)) {
		find_functions(sites, &object, answers);
		read_symbols(sites, module, true);
	}
	answer_with_functions(sites, answers);

	/* Damaged DWARF is to cost only the inlined functions. */
	if (!fflush(answers) && dwarf)
		answer_with_inlines(sites, dwarf, bias, answers);
}
