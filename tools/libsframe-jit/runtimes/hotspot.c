// SPDX-License-Identifier: GPL-3.0-or-later
#include <dlfcn.h>
#include <fnmatch.h>
#include <pthread.h>
#include <search.h>
#include <unistd.h>

#include "describe.h"
#include "directory.h"
#include "excerpt.h"
#include "runtimes/hotspot.h"
#include "runtimes/hotspot-layout.h"
#include "runtimes/hotspot-names.h"
#include "runtimes/templates.h"

/* Earlier ones hand out a JVM that is still starting, which a thread cannot safely attach to. */
#define OLDEST_JDK 21

#define START_POLL_MICROSECONDS 20000
#define MOST_START_POLLS 30000

/* An interpreted method is given its caller's stack pointer in r13, and saves it below its frame pointer. */
#define SENDER_SP_REG 13

/* Names for two stack addresses that no instruction has made. */
#define SOME_STACK INT32_MAX
#define SOME_FRAME (INT32_MAX - 1)

/* A compiled method. */
struct method {
	struct range range;	/* First, so that a range serves as a key. */
	jmethodID id;
	const volatile bool *is_used;
	struct method *next_freed;
};

enum stub_kind {
	STUB_FUNCTION,		/* It is called as any function is. */
	STUB_INTERPRETER,
	STUB_ENTRIES,		/* Each of its parts is called. */
	STUB_IRREGULAR,		/* It makes up its own return address, and keeps a frame pointer. */
	STUB_CONTAINER,		/* It holds other stubs, or is a compiler's scratch space. */
};

static const struct {
	const char *pattern;
	enum stub_kind kind;
} stub_kinds[] = {
	{ "Interpreter", STUB_INTERPRETER },
	{ "I2C/C2I adapters*", STUB_ENTRIES },
	{ "[iv]table stub", STUB_ENTRIES },
	{ "*Blob", STUB_IRREGULAR },
	{ "*[Ee]xception*", STUB_IRREGULAR },
	{ "*[Bb]uffer*", STUB_CONTAINER },
	{ "*StubRoutines (*", STUB_CONTAINER },
	{ "vtable chunks", STUB_CONTAINER },
	{ "MethodHandles adapters", STUB_CONTAINER },
	{ "adapters", STUB_CONTAINER },
};

/* It guards the methods, and is taken before the directory's.  A JVM's children do not run Java. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *methods;

static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return a->end <= b->start ? -1 : a->start >= b->end;
}

static struct method *method_in(struct range range)
{
	struct method **found = tfind(&range, &methods, compare_ranges);

	return found ? *found : NULL;
}

static void drop_method(struct method *method)
{
	remove_pieces(method->range);
	tdelete(method, &methods, compare_ranges);
	free(method);
}

/* METHOD is NULL for a stub, which is never freed. */
static void add_code(struct range range, struct pieces *pieces, struct method *method)
{
	pthread_mutex_lock(&lock);
	for (struct method *old; (old = method_in(range));)
		drop_method(old);
	if (!method || tsearch(method, &methods, compare_ranges)) {
		replace_pieces(range, pieces);
	} else {
		free_pieces(pieces->first);
		free(method);
	}
	pthread_mutex_unlock(&lock);
}

static struct convention called_convention(bool has_frame)
{
	const struct machine machine = native_machine();
	struct convention convention = { .learns_body = has_frame };

	state_at_entry(&machine, &convention.entry);
	convention.body = convention.entry;
	return convention;
}

static void add_slot(struct state *state, struct value address, struct value value)
{
	state->slots[state->nr_slots++] = (struct slot){ .address = address, .value = value };
}

static struct convention interpreter_convention(void)
{
	const struct value sp = named_value(VALUE_OTHER_STACK, SOME_STACK, 0), cfa = named_value(VALUE_CFA, 0, 0);
	const struct value fp = named_value(VALUE_OTHER_STACK, SOME_FRAME, 0);
	const struct value return_address = named_value(VALUE_RETURN_ADDRESS, 0, 0);
	const struct sframe_abi *abi = native_object.abi;
	struct convention convention = { 0 };

	convention.entry.regs[abi->sp_reg] = sp;
	convention.entry.regs[abi->fp_reg] = named_value(VALUE_INITIAL, abi->fp_reg, 0);
	convention.entry.regs[SENDER_SP_REG] = cfa;
	add_slot(&convention.entry, sp, return_address);

	convention.body.regs[abi->sp_reg] = sp;
	convention.body.regs[abi->fp_reg] = fp;
	add_slot(&convention.body, displaced(fp, SFRAME_WORD_SIZE), return_address);
	add_slot(&convention.body, fp, convention.entry.regs[abi->fp_reg]);
	add_slot(&convention.body, displaced(fp, -SFRAME_WORD_SIZE), cfa);
	return convention;
}

static u8 *copy_of(const struct code *code)
{
	u8 *copy = malloc(code->size);

	return copy ? memcpy(copy, code->bytes, code->size) : NULL;
}

static void describe_interpreter(struct pieces *pieces, const struct code *code)
{
	u8 *copy = copy_of(code);

	if (copy && blank_codelet_headers(copy, code->size))
		describe_templates(pieces, &(struct code){ copy, code->addr, code->size }, interpreter_convention());
	free(copy);
}

static void describe_method(struct pieces *pieces, const struct code *code)
{
	u8 *copy = copy_of(code);

	if (copy) {
		restore_prologue(copy, code->size);
		describe_templates(pieces, &(struct code){ copy, code->addr, code->size }, called_convention(true));
	}
	free(copy);
}

static enum stub_kind kind_of_stub(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(stub_kinds); i++)
		if (!fnmatch(stub_kinds[i].pattern, name, 0))
			return stub_kinds[i].kind;
	return STUB_FUNCTION;
}

static void JNICALL add_stub(jvmtiEnv *jvmti __attribute__((unused)), const char *name, const void *start, jint size)
{
	const struct code code = code_in_place(start, size);
	enum stub_kind kind = kind_of_stub(name);
	struct pieces pieces = { .is_told = true };

	if (size <= 0 || kind == STUB_CONTAINER)
		return;
	if (kind == STUB_FUNCTION)
		describe_instructions(&pieces, &code, true);
	else if (kind == STUB_INTERPRETER)
		describe_interpreter(&pieces, &code);
	else if (kind == STUB_ENTRIES)
		describe_templates(&pieces, &code, called_convention(false));
	add_code(range_of(&code), &pieces, NULL);
	name_stub(&code, name);
}

static void JNICALL add_method(jvmtiEnv *jvmti, jmethodID id, jint size, const void *start,
			       jint map_length __attribute__((unused)),
			       const jvmtiAddrLocationMap *map __attribute__((unused)),
			       const void *details __attribute__((unused)))
{
	const struct code code = code_in_place(start, size);
	struct method *method = size > 0 ? malloc(sizeof(*method)) : NULL;
	struct pieces pieces = { .is_told = true };

	if (!method)
		return;
	*method = (struct method){ .range = range_of(&code), .id = id, .is_used = find_use_flag(&code) };
	describe_method(&pieces, &code);
	add_code(method->range, &pieces, method);
	name_method(&code, jvmti, id);
}

static void JNICALL remove_method(jvmtiEnv *jvmti __attribute__((unused)), jmethodID id, const void *start)
{
	struct method *method;

	pthread_mutex_lock(&lock);
	method = method_in((struct range){ (uintptr_t)start, (uintptr_t)start + 1 });
	if (method && method->id == id)
		drop_method(method);
	pthread_mutex_unlock(&lock);
}

static void list_if_freed(const void *node, VISIT visit, void *context)
{
	struct method *method = *(struct method *const *)node, **freed = context;

	if ((visit == postorder || visit == leaf) && method->is_used && !*method->is_used) {
		method->next_freed = *freed;
		*freed = method;
	}
}

/*
 * A collection frees methods, and the JVM says so only later, from another thread.  By then
 * new code can be running in their place.  Here, the compilers are still stopped.
 */
static void JNICALL remove_freed_methods(jvmtiEnv *jvmti __attribute__((unused)))
{
	struct method *freed = NULL;

	pthread_mutex_lock(&lock);
	twalk_r(methods, list_if_freed, &freed);
	for (struct method *next; freed; freed = next) {
		next = freed->next_freed;
		drop_method(freed);
	}
	pthread_mutex_unlock(&lock);
}

static void ask_for_code(jvmtiEnv *jvmti)
{
	static const jvmtiCapabilities capabilities = {
		.can_generate_compiled_method_load_events = 1, .can_generate_garbage_collection_events = 1,
	};
	static const jvmtiEventCallbacks callbacks = {
		.CompiledMethodLoad = add_method, .CompiledMethodUnload = remove_method,
		.DynamicCodeGenerated = add_stub, .GarbageCollectionFinish = remove_freed_methods,
	};
	static const jvmtiEvent events[] = {
		JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, JVMTI_EVENT_COMPILED_METHOD_UNLOAD,
		JVMTI_EVENT_COMPILED_METHOD_LOAD, JVMTI_EVENT_DYNAMIC_CODE_GENERATED,
	};

	if ((*jvmti)->AddCapabilities(jvmti, &capabilities) ||
	    (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks)))
		return;
	open_perf_map();
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if ((*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, events[i], NULL))
			return;
	(*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
	(*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
}

static JavaVM *await_start(void *libjvm)
{
	__typeof__(JNI_GetCreatedJavaVMs) *list_machines = dlsym(libjvm, "JNI_GetCreatedJavaVMs");
	JavaVM *jvm = NULL;
	jsize count = 0;

	if (!list_machines || read_hotspot_layout(libjvm) < OLDEST_JDK)
		return NULL;
	for (int left = MOST_START_POLLS; left && !list_machines(&jvm, 1, &count) && !count; left--)
		usleep(START_POLL_MICROSECONDS);
	return count ? jvm : NULL;
}

void follow_hotspot(void *libjvm)
{
	JavaVMAttachArgs arguments = { .version = JNI_VERSION_1_8, .name = (char *)"sframe-jit" };
	JavaVM *jvm = await_start(libjvm);
	void *jni, *jvmti;

	if (!jvm || (*jvm)->AttachCurrentThreadAsDaemon(jvm, &jni, &arguments))
		return;
	if (!(*jvm)->GetEnv(jvm, &jvmti, JVMTI_VERSION_1_2))
		ask_for_code(jvmti);
	(*jvm)->DetachCurrentThread(jvm);
}
