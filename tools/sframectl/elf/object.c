// SPDX-License-Identifier: GPL-3.0-or-later
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "elf/object.h"

/* Linux and glibc load no file with more, and the searches here are linear. */
#define MAX_SEGMENTS (65536 / sizeof(Elf64_Phdr) - 2)

static bool is_within_file(const struct object *object, u64 offset, u64 size)
{
	return !size || (offset <= object->size && size <= object->size - offset);
}

static bool truncated(struct object *object, const char *what)
{
	return fail(object->problem, "truncated or corrupt: the file ends before %s", what);
}

/* IDENT has the first SIZE bytes of the file, or enough of them. */
static bool check_identity(struct object *object, const unsigned char *ident, size_t size)
{
	if (size < SELFMAG || memcmp(ident, ELFMAG, SELFMAG))
		return decline(object->problem, "not an ELF file");
	if (size > EI_CLASS && ident[EI_CLASS] == ELFCLASS32)
		return decline(object->problem, "a 32-bit file; SFrame is for 64-bit code");
	return object->status.st_size >= (off_t)sizeof(Elf64_Ehdr) || truncated(object, "the ELF header does");
}

static bool open_elf(struct object *object, const char *path)
{
	unsigned char ident[EI_NIDENT];
	ssize_t size;

	/* Look first: opening a device can have effects, and a FIFO can block. */
	if (stat(path, &object->status))
		return fail_errno(object->problem, "cannot open");
	if (!S_ISREG(object->status.st_mode))
		return decline(object->problem, "not a regular file");

	object->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (object->fd < 0 || fstat(object->fd, &object->status))
		return fail_errno(object->problem, "cannot open");
	size = pread(object->fd, ident, sizeof(ident), 0);
	if (size < 0)
		return fail_errno(object->problem, "cannot read");
	if (!check_identity(object, ident, size))
		return false;
	object->elf = elf_begin(object->fd, ELF_C_READ_MMAP, NULL);
	return true;
}

static bool read_header(struct object *object)
{
	if (!gelf_getehdr(object->elf, &object->header))
		return fail(object->problem, "corrupt ELF header");
	object->bytes = (const u8 *)elf_rawfile(object->elf, &object->size);
	return object->bytes || fail(object->problem, "cannot read: %s", elf_errmsg(-1));
}

static bool check_kind(struct object *object)
{
	bool big_endian = object->header.e_ident[EI_DATA] == ELFDATA2MSB;

	object->arch = find_arch(object->header.e_machine, big_endian, &object->abi_id);
	if (!object->arch)
		return decline(object->problem,
			       "for another architecture; SFrame has x86-64, aarch64 and s390x");
	object->abi = sframe_abi(object->abi_id);

	if (object->header.e_type != ET_EXEC && object->header.e_type != ET_DYN)
		return decline(object->problem, "not a program or a shared library");
	return true;
}

static bool read_sections(struct object *object)
{
	const GElf_Ehdr *header = &object->header;
	size_t count;

	if (!header->e_shoff)
		return true;
	if (header->e_shentsize != sizeof(Elf64_Shdr) ||
	    !is_within_file(object, header->e_shoff, (header->e_shnum ?: 1) * sizeof(Elf64_Shdr)) ||
	    elf_getshdrnum(object->elf, &count))
		return truncated(object, "the section headers do");

	for (size_t i = 0; i < count; i++) {
		GElf_Shdr *section = vector_try_extend(&object->sections, 1);

		if (!section)
			return fail_for_memory(object->problem);
		if (!gelf_getshdr(elf_getscn(object->elf, i), section) ||
		    (i && section->sh_type != SHT_NOBITS &&
		     !is_within_file(object, section->sh_offset, section->sh_size)))
			return truncated(object, "a section does");
	}

	if (elf_getshdrstrndx(object->elf, &object->names_section) ||
	    object->names_section >= count ||
	    object->sections.items[object->names_section].sh_type != SHT_STRTAB ||
	    !object->sections.items[object->names_section].sh_size)
		return fail(object->problem, "corrupt: the sections have no names");
	return true;
}

static bool read_segments(struct object *object)
{
	const GElf_Ehdr *header = &object->header;

	if (header->e_phnum > MAX_SEGMENTS)
		return fail(object->problem, "more than %zu program headers", MAX_SEGMENTS);
	if (!header->e_phnum || header->e_phentsize != sizeof(Elf64_Phdr))
		return fail(object->problem, "corrupt: no program headers");
	if (!is_within_file(object, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr)))
		return truncated(object, "the program headers do");

	for (int i = 0; i < header->e_phnum; i++) {
		GElf_Phdr *segment = vector_try_extend(&object->segments, 1);

		if (!segment)
			return fail_for_memory(object->problem);
		if (!gelf_getphdr(object->elf, i, segment) ||
		    !is_within_file(object, segment->p_offset, segment->p_filesz))
			return truncated(object, "a segment does");
		if (segment->p_type == PT_LOAD &&
		    (segment->p_filesz > segment->p_memsz || segment->p_memsz >> 60 ||
		     segment->p_vaddr >> 60))
			return decline(object->problem, "a segment does not lie in user space");
	}
	return true;
}

/* Such a file keeps the program headers of its original, but nothing that they point to. */
static bool is_only_debug_information(const struct object *object)
{
	const GElf_Shdr *text = find_section(object, ".text");

	return text && text->sh_type == SHT_NOBITS;
}

static bool read_headers(struct object *object)
{
	if (!read_header(object) || !check_kind(object) || !read_sections(object))
		return false;
	if (is_only_debug_information(object))
		return decline(object->problem, "holds only debug information");
	return read_segments(object);
}

bool object_open(struct object *object, const char *path, struct problem *problem)
{
	*object = (struct object){ .fd = -1, .problem = problem };
	return open_elf(object, path) && read_headers(object);
}

bool object_open_memory(struct object *object, void *bytes, size_t size, struct problem *problem)
{
	*object = (struct object){ .fd = -1, .status.st_size = size, .problem = problem };
	if (!check_identity(object, bytes, size))
		return false;
	object->elf = elf_memory(bytes, size);
	return read_headers(object);
}

void object_close(struct object *object)
{
	free(object->segments.items);
	free(object->sections.items);
	elf_end(object->elf);
	if (object->fd >= 0)
		close(object->fd);
}

const char *section_name(const struct object *object, const GElf_Shdr *section)
{
	return elf_strptr(object->elf, object->names_section, section->sh_name) ?: "";
}

bool is_plt_section(const struct object *object, const GElf_Shdr *section)
{
	const char *name = section_name(object, section);

	return !strcmp(name, ".plt") || !strcmp(name, ".plt.got") || !strcmp(name, ".plt.sec") ||
	       !strcmp(name, ".iplt");
}

const GElf_Shdr *find_section(const struct object *object, const char *name)
{
	vector_for_each(section, &object->sections)
		if (section != object->sections.items && !strcmp(section_name(object, section), name))
			return section;
	return NULL;
}

const GElf_Phdr *find_segment(const struct object *object, u32 type)
{
	vector_for_each(segment, &object->segments)
		if (segment->p_type == type)
			return segment;
	return NULL;
}

const GElf_Phdr *find_load(const struct object *object, u64 addr, u64 size)
{
	vector_for_each(segment, &object->segments) {
		u64 offset = addr - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && offset < segment->p_filesz &&
		    size <= segment->p_filesz - offset)
			return segment;
	}
	return NULL;
}

bool is_code(const struct object *object, u64 addr, u64 size)
{
	const GElf_Phdr *load = find_load(object, addr, size);

	return load && load->p_flags & PF_X;
}

bool is_code_section(const struct object *object, const GElf_Shdr *section)
{
	return section->sh_flags & SHF_EXECINSTR && section->sh_flags & SHF_ALLOC && section->sh_size &&
	       is_code(object, section->sh_addr, section->sh_size);
}

const u8 *loaded_bytes(const struct object *object, u64 addr, u64 size)
{
	const GElf_Phdr *load = find_load(object, addr, size);

	return load ? object->bytes + load->p_offset + (addr - load->p_vaddr) : NULL;
}

struct code loaded_code(const struct object *object, u64 addr, u64 size)
{
	const u8 *bytes = loaded_bytes(object, addr, size);

	return (struct code){ bytes, addr, bytes ? size : 0 };
}
