// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * PHP 8.4, built without threads or debugging.  It publishes no offsets, but the number of its modules' ABI fixes them.
 * Each request can compile its functions anew, and each closure is a copy, so a function is known by its names and lines.
 */
#include "runtimes/kinds.h"

#define KNOWN_ABI 20240924

enum { CURRENT_FRAME = 488, BUCKETS = 16 };
enum { MODULE_ABI = 4, MODULE_DEBUG_AND_THREADS = 8 };
enum { FRAME_FUNCTION = 24, FRAME_INFO = 40, FRAME_PREVIOUS = 48 };
enum { FUNCTION_TYPE, FUNCTION_NAME = 8, FUNCTION_CLASS = 16, FUNCTION_FILE = 168, FUNCTION_LINES = 176, CLASS_NAME = 8 };
enum { STRING_TYPE = 4, STRING_HASH = 8, STRING_LENGTH = 16, STRING_TEXT = 24 };

/* In a frame's info: execute_ex() was called for it. */
#define CALL_IS_TOP 0x20000

/* In a function's type: it is written in PHP. */
#define USER_OR_EVAL 6

/* In a string's type, but for its flags. */
#define IS_STRING 6
#define STRING_FLAGS 0xff0

static enum runtime_state describe(struct runtime *runtime, const struct image *image,
				   u64 thread_pointer __attribute__((unused)), struct problem *problem)
{
	struct snapshot *memory = image->memory;
	const u64 module = read_word(memory, read_word(memory, find_symbol(image, "module_registry").start + BUCKETS));
	const u32 abi = read_number(memory, module + MODULE_ABI, 4);

	if (!abi)
		return RUNTIME_STARTING;
	if (abi != KNOWN_ABI)
		return not_known(problem, "PHP with the ABI %u", abi);
	if (read_number(memory, module + MODULE_DEBUG_AND_THREADS, 2))
		return not_known(problem, "PHP that was built for threads or debugging");

	/* A frame is listed a little before its execute_ex() is called.  The second host gets what is then left over. */
	runtime->lent = (struct stacktrace_runtime){
		.hosts = { find_symbol(image, "execute_ex"), find_symbol(image, "zend_execute") },
		.origin = find_symbol(image, "executor_globals").start, .heads = { PATH(WHOLE_WORD, CURRENT_FRAME) },
		.next = FRAME_PREVIOUS, .function = FRAME_FUNCTION, .position = FRAME_FUNCTION,
		.state = FRAME_INFO, .state_mask = CALL_IS_TOP, .entry_state = CALL_IS_TOP,
		.nr_marks = 5, .marks = {
			PATH(USER_OR_EVAL, FUNCTION_TYPE), PATH(WHOLE_WORD, FUNCTION_NAME, STRING_HASH),
			PATH(WHOLE_WORD, FUNCTION_CLASS, CLASS_NAME, STRING_HASH), PATH(WHOLE_WORD, FUNCTION_FILE, STRING_HASH),
			PATH(WHOLE_WORD, FUNCTION_LINES),
		},
	};
	return RUNTIME_FOUND;
}

/* Return false if it has been freed. */
static bool read_string(struct snapshot *memory, u64 string, char text[LONGEST_NAME])
{
	const u64 length = read_word(memory, string + STRING_LENGTH);

	text[read_bytes(memory, string + STRING_TEXT, text, min(length, (u64)LONGEST_NAME - 1))] = '\0';
	return !string || (read_number(memory, string + STRING_TYPE, 4) & ~STRING_FLAGS) == IS_STRING;
}

/* A closure's name has its class already.  What eval() has compiled has a file without a hash, which is thus no mark. */
static void name(const struct runtime *runtime __attribute__((unused)), struct snapshot *memory, u64 function, u64 name,
		 name_list *names)
{
	const u64 class = read_word(memory, function + FUNCTION_CLASS), own = read_word(memory, function + FUNCTION_NAME);
	const u64 file = read_word(memory, function + FUNCTION_FILE);
	char own_name[LONGEST_NAME], class_name[LONGEST_NAME], file_name[LONGEST_NAME];

	if (read_string(memory, own, own_name) && read_string(memory, file, file_name) &&
	    read_string(memory, class && own && *own_name != '{' ? read_word(memory, class + CLASS_NAME) : 0, class_name))
		add_name(names, name, 1, "%s%s%s (%s)", class_name, *class_name ? "::" : "", own ? own_name : "{main}",
			 read_word(memory, file + STRING_HASH) ? file_name : "eval");
}

const struct runtime_kind php = { "execute_ex", describe, name, NULL };
