// SPDX-License-Identifier: GPL-3.0-or-later
#include <dlfcn.h>
#include <stdio.h>

#include "runtimes/hotspot-layout.h"

/* A method's header, relocations and constants lie before its code. */
#define MOST_BEFORE_CODE (1 << 20)

/* The check of the receiver's class, and padding. */
#define MOST_BEFORE_ENTRY 128

static struct {
	u64 size, code_offset;		/* Offsets of two ints in a CodeBlob. */
	u64 block_size, used;		/* Of the HeapBlock before it, and of a flag in that. */
	u64 codelet_header, codelet_size;	/* The size of an InterpreterCodelet, and the offset of an int in it. */
	bool knows_blobs, knows_codelets;
} layout;

static u64 word_at(const u8 *bytes)
{
	u64 word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

/* The variable gHotSpotVM<KIND><NAME>, or 0. */
static u64 exported(void *libjvm, const char *kind, const char *name)
{
	char symbol[64];
	const u8 *variable;

	snprintf(symbol, sizeof(symbol), "gHotSpotVM%s%s", kind, name);
	variable = dlsym(libjvm, symbol);
	return variable ? word_at(variable) : 0;
}

/* Find the entry for TYPE in the table of KIND, and for its FIELD unless that is NULL, and read its COLUMN. */
static bool look_up(void *libjvm, const char *kind, const char *type, const char *field, const char *column, u64 *value)
{
	const u8 *entry = (const u8 *)(uintptr_t)exported(libjvm, kind, "s");
	u64 stride = exported(libjvm, kind, "EntryArrayStride");
	u64 type_at = exported(libjvm, kind, "EntryTypeNameOffset");
	u64 field_at = field ? exported(libjvm, kind, "EntryFieldNameOffset") : 0;

	for (; entry && stride && word_at(entry + type_at); entry += stride) {
		if (!strcmp((const char *)(uintptr_t)word_at(entry + type_at), type) &&
		    (!field || !strcmp((const char *)(uintptr_t)word_at(entry + field_at), field))) {
			*value = word_at(entry + exported(libjvm, kind, column));
			return true;
		}
	}
	return false;
}

static bool offset_of(void *libjvm, const char *type, const char *field, u64 *offset)
{
	return look_up(libjvm, "Struct", type, field, "EntryOffsetOffset", offset);
}

static bool size_of(void *libjvm, const char *type, u64 *size)
{
	return look_up(libjvm, "Type", type, NULL, "EntrySizeOffset", size);
}

int read_hotspot_layout(void *libjvm)
{
	u64 version;

	layout.knows_blobs = offset_of(libjvm, "CodeBlob", "_size", &layout.size) &&
			     offset_of(libjvm, "CodeBlob", "_code_offset", &layout.code_offset) &&
			     offset_of(libjvm, "HeapBlock::Header", "_used", &layout.used) &&
			     size_of(libjvm, "HeapBlock", &layout.block_size);
	layout.knows_codelets = offset_of(libjvm, "InterpreterCodelet", "_size", &layout.codelet_size) &&
				size_of(libjvm, "InterpreterCodelet", &layout.codelet_header);
	if (!look_up(libjvm, "Struct", "Abstract_VM_Version", "_vm_major_version", "EntryAddressOffset", &version))
		return 0;
	return *(const int *)(uintptr_t)version;
}

/* JVMTI gives no pointer to the CodeBlob, but that says how far away its code is. */
const volatile bool *find_use_flag(const struct code *code)
{
	for (u32 distance = code->addr % sizeof(u64); layout.knows_blobs && distance < MOST_BEFORE_CODE;
	     distance += sizeof(u64)) {
		const u8 *blob = code->bytes - distance, *flag = blob - layout.block_size + layout.used;

		if (distance > layout.code_offset && *(const u32 *)(blob + layout.code_offset) == distance &&
		    *(const u32 *)(blob + layout.size) >= distance + code->size && *flag == true)
			return (const volatile bool *)flag;
	}
	return NULL;
}

bool blank_codelet_headers(u8 *bytes, size_t size)
{
	u32 length;

	for (size_t at = 0; layout.knows_codelets && at + layout.codelet_header <= size; at += length) {
		memcpy(&length, bytes + at + layout.codelet_size, sizeof(length));
		if (length < layout.codelet_header)
			return at;
		memset(bytes + at, 0, layout.codelet_header);
	}
	return layout.knows_codelets;
}

/*
 * A method that is not to be entered again can still be running.  A jump has then replaced
 * most of its first instruction, which either probed the stack or made the frame.
 */
void restore_prologue(u8 *bytes, size_t size)
{
	enum { JUMP = 0xe9, NOP = 0x90, PUSH_FP = 0x55, STORE = 0x89, REPLACED = 7, LOOKED_AT = 13 };

	for (u8 *at = bytes; at + LOOKED_AT <= bytes + size && at < bytes + MOST_BEFORE_ENTRY; at += sizeof(u64)) {
		if (*at != JUMP)
			continue;
		if (at[REPLACED - 1] == 0xff && (at[REPLACED] == PUSH_FP || at[REPLACED] == STORE)) {
			memset(at, NOP, REPLACED);
		} else if (!memcmp(at + 5, "\0\0\x48\x89", 4)) {
			/* Next, the frame pointer is saved at the top of the frame, by a short or a long offset. */
			u32 top = at[9] == 0x6c ? at[11] : at[11] | at[12] << 8;

			memcpy(at, (u8[]){ 0x48, 0x81, 0xec }, 3);
			put_number(sframe_abi(SFRAME_ABI_AMD64), at + 3, top + SFRAME_WORD_SIZE, 4);
		}
	}
}
