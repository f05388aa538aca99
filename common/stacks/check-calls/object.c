// SPDX-License-Identifier: GPL-3.0-or-later
#include <dwarf.h>
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "allocate.h"
#include "object.h"
#include "symbols.h"

static struct object *objects;

uint64_t read_unsigned(const struct object *object, const uint8_t *bytes, unsigned int size)
{
	uint64_t value = 0;

	for (unsigned int i = 0; i < size; i++)
		value = value << 8 | bytes[object->big_endian ? i : size - 1 - i];
	return value;
}

int64_t read_signed(const struct object *object, const uint8_t *bytes, unsigned int size)
{
	uint64_t sign = UINT64_C(1) << (8 * size - 1);

	return (read_unsigned(object, bytes, size) ^ sign) - sign;
}

/* Linkers write the index of .eh_frame in this one form. */
static void read_functions(struct object *object, const GElf_Phdr *index)
{
	static const uint8_t form[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	const size_t header_size = 12, entry_size = 8;
	const uint8_t *bytes = object->image + index->p_offset;
	size_t count = 0;

	if (index->p_filesz >= header_size && !memcmp(bytes, form, sizeof(form)))
		count = read_unsigned(object, bytes + 8, 4);
	if (count && count > (index->p_filesz - header_size) / entry_size)
		errx(1, "%s: the index of .eh_frame is cut short", object->path);

	object->nr_functions = count + 1;
	object->functions = allocate(count + 2, sizeof(*object->functions));
	for (size_t i = 0; i < count; i++)
		object->functions[i + 1].start =
			index->p_vaddr + read_signed(object, bytes + header_size + i * entry_size, 4);
	object->functions[count + 1].start = UINT64_MAX;
}

static int compare_functions(const void *a, const void *b)
{
	const struct function *first = a, *second = b;

	return (first->start > second->start) - (first->start < second->start);
}

static bool is_function_without_cfi(const struct object *object, const GElf_Sym *symbol)
{
	Dwarf_Frame *frame;

	if (GELF_ST_TYPE(symbol->st_info) != STT_FUNC || !symbol->st_size || symbol->st_shndx == SHN_UNDEF)
		return false;
	if (dwarf_cfi_addrframe(object->cfi, symbol->st_value, &frame))
		return true;
	free(frame);
	return false;
}

static void add_named_functions(struct object *object, Elf_Data *symbols)
{
	struct function *functions = allocate(object->nr_functions + symbols->d_size / sizeof(Elf32_Sym) + 1,
					      sizeof(*functions));
	size_t count = object->nr_functions + 1;
	GElf_Sym symbol;

	memcpy(functions, object->functions, count * sizeof(*functions));
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++)
		if (is_function_without_cfi(object, &symbol))
			functions[count++].start = symbol.st_value;
	qsort(functions, count, sizeof(*functions), compare_functions);
	free(object->functions);
	object->functions = functions;
	object->nr_functions = count - 1;
}

static void read_named_functions(struct object *object)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));)
		if (gelf_getshdr(section, &header) && (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) &&
		    elf_getdata(section, NULL))
			add_named_functions(object, elf_getdata(section, NULL));
}

static void read_segments(struct object *object, size_t file_size)
{
	GElf_Phdr segment, index = { 0 };
	size_t count = 0;

	elf_getphdrnum(object->elf, &count);
	object->segments = allocate(count + 1, sizeof(segment));
	for (size_t i = 0; i < count && gelf_getphdr(object->elf, i, &segment); i++) {
		if (segment.p_offset > file_size || segment.p_filesz > file_size - segment.p_offset)
			continue;
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			object->segments[object->nr_segments++] = segment;
		if (segment.p_type == PT_GNU_EH_FRAME)
			index = segment;
	}
	read_functions(object, &index);
}

static void read_object(struct object *object, int fd)
{
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	GElf_Ehdr header;
	size_t size;

	if (!gelf_getehdr(elf, &header) ||
	    (header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64 &&
	     header.e_machine != EM_S390)) {
		elf_end(elf);
		return;
	}
	object->elf = elf;
	object->image = (const uint8_t *)elf_rawfile(elf, &size);
	if (!object->image)
		errx(1, "%s: %s", object->path, elf_errmsg(-1));
	object->entry = header.e_entry;
	object->machine = header.e_machine;
	object->big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
	object->cfi = dwarf_getcfi_elf(elf);
	read_segments(object, size);
	read_named_functions(object);
	read_symbols(object);
}

struct object *open_object(const char *path)
{
	struct object *object;
	int fd;

	for (object = objects; object; object = object->next)
		if (!strcmp(object->path, path))
			return object;

	object = allocate(1, sizeof(*object));
	object->path = strcpy(allocate(strlen(path) + 1, 1), path);
	object->next = objects;
	objects = object;

	fd = *path == '/' ? open(path, O_RDONLY) : -1;
	if (fd >= 0) {
		read_object(object, fd);
		close(fd);
	}
	return object;
}

uint64_t address_of_offset(const struct object *object, uint64_t offset)
{
	for (size_t i = 0; i < object->nr_segments; i++) {
		const GElf_Phdr *segment = &object->segments[i];

		/* A call can be the last instruction. */
		if (offset - segment->p_offset <= segment->p_filesz)
			return offset - segment->p_offset + segment->p_vaddr;
	}
	return 0;
}

const uint8_t *code_at(const struct object *object, uint64_t address, size_t *size)
{
	for (size_t i = 0; i < object->nr_segments; i++) {
		const GElf_Phdr *segment = &object->segments[i];
		uint64_t distance = address - segment->p_vaddr;

		if (distance < segment->p_filesz) {
			*size = segment->p_filesz - distance;
			return object->image + segment->p_offset + distance;
		}
	}
	return NULL;
}

static int compare_with_function(const void *key, const void *element)
{
	const struct function *function = element;
	uint64_t address = *(const uint64_t *)key;

	return address < function->start ? -1 : address >= function[1].start;
}

struct function *function_at(const struct object *object, uint64_t address)
{
	return bsearch(&address, object->functions, object->nr_functions,
		       sizeof(*object->functions), compare_with_function);
}

bool is_in_plt(const struct object *object, uint64_t address)
{
	size_t names = 0;
	GElf_Shdr header;

	elf_getshdrstrndx(object->elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
		    address - header.sh_addr < header.sh_size)
			return strstr(elf_strptr(object->elf, names, header.sh_name) ?: "", "plt");
	return false;
}
