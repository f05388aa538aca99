// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * CPython 3.12 to 3.15.  A thread's state has the list of its frames, and each call of the interpreter adds
 * an entry frame that lies on the native stack.  No two code objects of an interpreter have one version.
 */
#include "runtimes/kinds.h"

#define OLDEST_MINOR 12
#define NEWEST_MINOR 15
#define FINAL_RELEASE 0xf

/* The offsets that depend on the version. */
enum field {
	FIRST_INTERPRETER, FIRST_THREAD, NEXT_THREAD, CURRENT_FRAME, THREAD_ID, PREVIOUS, EXECUTABLE, INSTRUCTION, OWNER,
	FILENAME, QUALNAME, LINE_TABLE, FIRST_LINE, LOCAL_NAMES, BYTECODE, TYPE, BYTES_SIZE, BYTES, TEXT_STATE, TEXT_LENGTH,
	ASCII_TEXT, NR_FIELDS,

	/* Not an offset: the address of PyCode_Type. */
	CODE_TYPE = NR_FIELDS
};

/* 3.12 publishes none.  Its thread's state points to a C frame, whose first word is the current frame. */
static const u16 offsets_of_oldest[NR_FIELDS] = {
	40, 72, 8, 56, 136, 8, 0, 56, 70, 112, 128, 136, 68, 96, 192, 8, 16, 32, 32, 16, 40,
};

/* From 3.13 on, which word of _Py_DebugOffsets has each. */
static const u8 published[][NR_FIELDS] = {
	{ 5, 9, 21, 23, 24, 29, 30, 31, 33, 35, 37, 38, 39, 41, 43, 45, 65, 66, 68, 69, 70 },
	{ 5, 9, 24, 26, 27, 32, 33, 34, 36, 40, 42, 43, 44, 46, 48, 51, 75, 76, 78, 79, 80 },
	{ 5, 9, 24, 26, 30, 40, 41, 42, 44, 48, 50, 51, 52, 54, 56, 59, 87, 88, 90, 91, 92 },
};

static_assert(ARRAY_SIZE(published) == NEWEST_MINOR - OLDEST_MINOR, "each version needs its offsets");

enum { PUBLISHED_VERSION = 8, PUBLISHED_FREE_THREADED = 16 };

#define ENTRY_OWNER 3

/* In a string's state.  One that is not ASCII has two more words before its text. */
#define TEXT_WIDTH(state) ((state) >> 2 & 7)
#define TEXT_IS_COMPACT 0x20
#define TEXT_IS_ASCII 0x40

#define MOST_THREADS 400
#define MOST_MODULES 64
#define LARGEST_TLS 4096
#define LARGEST_LINE_TABLE (256 << 10)

/* glibc's struct pthread is smaller than this, and has the values of the first 32 keys. */
#define PTHREAD_SIZE 0x800
#define NEAR_THREAD_POINTER 4096

#ifdef __x86_64__
#define THREAD_ID_IS_POINTER true
#define DTV_OFFSET 8
#else
#define THREAD_ID_IS_POINTER false
#define DTV_OFFSET 0
#endif

struct thread {
	u64 state, id, pointer;
};

/* The thread that a walk has met need not be one of Python's. */
static struct thread find_thread(struct snapshot *memory, const u64 *at, u64 runtime, u64 pointer)
{
	u64 state = read_word(memory, read_word(memory, runtime + at[FIRST_INTERPRETER]) + at[FIRST_THREAD]);
	struct thread found = { 0 };

	for (int left = MOST_THREADS; state && left; left--, state = read_word(memory, state + at[NEXT_THREAD])) {
		const u64 id = read_word(memory, state + at[THREAD_ID]);

		if (id && pointer - id < NEAR_THREAD_POINTER)
			return (struct thread){ state, id, pointer };
		if (id && THREAD_ID_IS_POINTER)
			found = (struct thread){ state, id, id };
	}
	return found;
}

/* Before 3.15, the state that stays while the lock is released is the value of a pthread key. */
static void find_key(struct stacktrace_runtime *lent, struct snapshot *memory, const struct thread *thread, s32 frame,
		     bool has_c_frame)
{
	for (u64 slot = thread->id; slot < thread->id + PTHREAD_SIZE && !lent->heads->nr_loads; slot += SFRAME_WORD_SIZE) {
		const s32 offset = slot - thread->pointer;

		/* The word before a value is odd while its key is in use. */
		if (read_word(memory, slot) == thread->state && read_word(memory, slot - SFRAME_WORD_SIZE) % 2)
			*lent->heads = has_c_frame ? PATH(WHOLE_WORD, offset, frame, 0) : PATH(WHOLE_WORD, offset, frame);
	}
}

/* From then on it is a thread-local variable.  While the lock is held, a second one has the same value. */
static void find_variables(struct stacktrace_runtime *lent, const struct image *image, const struct thread *thread,
			   s32 frame)
{
	const u64 blocks = read_word(image->memory, thread->pointer + DTV_OFFSET);
	size_t count = 0;

	for (s32 entry = SFRAME_WORD_SIZE; entry < 2 * SFRAME_WORD_SIZE * MOST_MODULES && !count; entry += SFRAME_WORD_SIZE) {
		const u64 block = read_word(image->memory, blocks + entry);

		for (s32 at = 0; at < (s32)min(image->tls_size, (u64)LARGEST_TLS) && count < ARRAY_SIZE(lent->heads);
		     at += SFRAME_WORD_SIZE)
			if (read_word(image->memory, block + at) == thread->state)
				lent->heads[count++] = PATH(WHOLE_WORD, DTV_OFFSET, entry, at, frame);
	}
}

static bool read_layout(u64 *at, struct snapshot *memory, u64 runtime, u32 version)
{
	const u32 minor = version >> 16 & 0xff;
	char cookie[8] = "";

	if (version >> 24 != 3 || minor < OLDEST_MINOR || minor > NEWEST_MINOR || (version >> 4 & 0xf) != FINAL_RELEASE)
		return false;
	for (enum field field = 0; field < NR_FIELDS; field++)
		at[field] = minor == OLDEST_MINOR ? offsets_of_oldest[field] :
			    read_word(memory, runtime + SFRAME_WORD_SIZE * published[minor - OLDEST_MINOR - 1][field]);
	read_bytes(memory, runtime, cookie, sizeof(cookie));
	return minor == OLDEST_MINOR ||
	       (!memcmp(cookie, "xdebugpy", sizeof(cookie)) && read_word(memory, runtime + PUBLISHED_VERSION) == version);
}

static enum runtime_state describe(struct runtime *runtime, const struct image *image, u64 thread_pointer,
				   struct problem *problem)
{
	const u64 symbol = find_symbol(image, "Py_Version").start, start = find_symbol(image, "_PyRuntime").start;
	const u32 version = read_word(image->memory, symbol), minor = version >> 16 & 0xff;
	const struct stacktrace_range interpreter = find_symbol(image, cpython.symbol);
	struct stacktrace_runtime *lent = &runtime->lent;
	u64 *at = runtime->layout;
	struct thread thread;

	if (!symbol)
		return not_known(problem, "CPython before 3.11");
	if (!read_layout(at, image->memory, start, version))
		return not_known(problem, "CPython 3.%u.%u%s", minor, version >> 8 & 0xff,
				 (version >> 4 & 0xf) == FINAL_RELEASE ? "" : " before its release");
	if (minor > OLDEST_MINOR && read_word(image->memory, start + PUBLISHED_FREE_THREADED))
		return not_known(problem, "free-threaded CPython");
	at[CODE_TYPE] = find_symbol(image, "PyCode_Type").start;

	/* The version is the 32 bits before the names of the locals. */
	*lent = (struct stacktrace_runtime){
		.hosts = { interpreter, find_cold_part(image, interpreter) }, .flags = STACKTRACE_ENTRY_IN_FRAME,
		.next = at[PREVIOUS], .function = at[EXECUTABLE], .position = at[INSTRUCTION], .state = at[OWNER] & -8,
		.state_mask = 0xffULL << at[OWNER] % 8 * 8, .entry_state = (u64)ENTRY_OWNER << at[OWNER] % 8 * 8,
		.marks = { PATH(WHOLE_WORD << 32, at[LOCAL_NAMES] - 8) }, .nr_marks = 1, .address_mask = WHOLE_WORD,
	};
	thread = find_thread(image->memory, at, start, thread_pointer);
	if (!thread.state)
		return RUNTIME_STARTING;
	if (minor < 15)
		find_key(lent, image->memory, &thread, at[CURRENT_FRAME], minor == OLDEST_MINOR);
	else
		find_variables(lent, image, &thread, at[CURRENT_FRAME]);
	if (lent->heads->nr_loads)
		return RUNTIME_FOUND;

	/* A thread gets its id a moment before its state is bound to it. */
	if (minor < 15 && read_word(image->memory, read_word(image->memory, thread.state + at[CURRENT_FRAME])))
		return not_known(problem, "where CPython 3.%u keeps a thread's state with this C library", minor);
	return RUNTIME_STARTING;
}

static char *put_utf8(char *out, u32 code)
{
	const unsigned int nr_more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	*out++ = nr_more ? (0xff80 >> nr_more | code >> 6 * nr_more) & 0xff : code;
	for (unsigned int left = nr_more; left--;)
		*out++ = 0x80 | (code >> 6 * left & 0x3f);
	return out;
}

static void read_string(struct snapshot *memory, const u64 *at, u64 string, char text[LONGEST_NAME])
{
	const u32 state = read_number(memory, string + at[TEXT_STATE], 4), width = min(TEXT_WIDTH(state), 4U);
	u64 data = string + at[ASCII_TEXT] + (state & TEXT_IS_ASCII && state & TEXT_IS_COMPACT ? 0 : 2 * SFRAME_WORD_SIZE);
	char *out = text;

	data = state & TEXT_IS_COMPACT ? data : read_word(memory, data);
	for (u64 left = read_word(memory, string + at[TEXT_LENGTH]); left && out < text + LONGEST_NAME - 5;
	     left--, data += width)
		out = put_utf8(out, read_number(memory, data, width) ?: '?');
	*out = '\0';
}

/* By how much an entry of a table of locations moves the line.  Only its first byte has the top bit. */
static s32 line_step(const u8 *entry, const u8 *end)
{
	enum { SAME_LINE = 10, NO_COLUMN = 13, NO_LOCATION = 15, MORE = 0x40 };
	const unsigned int form = *entry >> 3 & 0xf;
	u32 number = 0;

	if (form < NO_COLUMN || form == NO_LOCATION)
		return form > SAME_LINE && form < NO_COLUMN ? form - SAME_LINE : 0;
	for (unsigned int shift = 0; ++entry < end && shift < 30; shift += 6) {
		number |= (u32)(*entry % MORE) << shift;
		if (!(*entry & MORE))
			break;
	}
	return number & 1 ? -(s32)(number >> 1) : (s32)(number >> 1);
}

/* Freeing leaves a count of 0, or a pointer in its place. */
static bool is_live_code(struct snapshot *memory, const u64 *at, u64 code)
{
	const u64 count = read_word(memory, code);

	return (u32)count && !(u16)(count >> 32) && read_word(memory, code + at[TYPE]) == at[CODE_TYPE];
}

/* A position is an offset in the code object, whose instructions are at its end. */
static void name(const struct runtime *runtime, struct snapshot *memory, u64 code, u64 name, name_list *names)
{
	const u64 *at = runtime->layout, table = read_word(memory, code + at[LINE_TABLE]);
	u32 line = read_number(memory, code + at[FIRST_LINE], 4), start = 0, end = at[BYTECODE];
	char function[LONGEST_NAME], file[LONGEST_NAME];
	static u8 entries[LARGEST_LINE_TABLE];
	size_t size;

	if (!is_live_code(memory, at, code))
		return;
	read_string(memory, at, read_word(memory, code + at[QUALNAME]), function);
	read_string(memory, at, read_word(memory, code + at[FILENAME]), file);
	size = read_bytes(memory, table + at[BYTES], entries, min(read_word(memory, table + at[BYTES_SIZE]), sizeof(entries)));

	for (const u8 *entry = entries; entry < entries + size && !(end >> (STACKTRACE_POSITION_BITS - 1)); entry++) {
		const s32 step = *entry & 0x80 ? line_step(entry, entries + size) : 0;

		if (step) {
			add_name(names, name + start, end - start, "%s (%s:%u)", function, file, line);
			start = end;
			line += step;
		}
		end += *entry & 0x80 ? 2 * ((*entry & 7) + 1) : 0;
	}
	add_name(names, name + start, end - start, "%s (%s:%u)", function, file, line);
	if (size == sizeof(entries) || end >> (STACKTRACE_POSITION_BITS - 1))
		add_name(names, name + end, (1 << STACKTRACE_POSITION_BITS) - end, "%s (%s)", function, file);
}

const struct runtime_kind cpython = { "_PyEval_EvalFrameDefault", describe, name, NULL };
