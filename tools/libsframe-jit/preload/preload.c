// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The library for LD_PRELOAD.  It stands between a runtime and the few functions that
 * tell of new code.  Most processes that get it generate none, so it is small, and
 * loads libsframe-jit only when there is something to describe.
 */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stacktrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtimes/hooks.h"

#define EXPORTED __attribute__((visibility("default")))
#define CALLER __builtin_extract_return_addr(__builtin_return_address(0))

/* A program with musl inherits the variable too, and must still start. */
#pragma weak _dl_find_object
#pragma weak dlvsym

/* A function that we stand in for. */
struct original {
	const char *name, *library;
	void *_Atomic address;
};

static const struct hooks *_Atomic hooks;

static __thread __attribute__((tls_model("initial-exec"))) struct {
	bool is_in_hook;	/* An allocator that a hook calls can map memory. */
	bool compiles_pattern;
} thread;

static const struct hooks *load_hooks(void)
{
	static atomic_bool has_failed;
	void *library;

	if (hooks || has_failed)
		return hooks;
	library = dlvsym && getauxval(AT_STACKTRACE_SETUP) ? dlopen(JIT_SONAME, RTLD_LAZY) : NULL;
	hooks = library ? dlvsym(library, HOOKS_SYMBOL, HOOKS_VERSION) : NULL;
	has_failed = !hooks;
	return hooks;
}

/* None of the functions that we stand in for is a cancellation point, or sets errno if it succeeds. */
#define CALL_HOOK(loaded_hooks, name, ...) do {					\
	int saved_errno = errno, cancel_state;					\
	const struct hooks *found;						\
										\
	if (thread.is_in_hook)							\
		break;								\
	thread.is_in_hook = true;						\
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);		\
	found = (loaded_hooks);							\
	if (found)								\
		found->name(__VA_ARGS__);					\
	pthread_setcancelstate(cancel_state, NULL);				\
	thread.is_in_hook = false;						\
	errno = saved_errno;							\
} while (0)

static const char *object_at(void *addr)
{
	struct dl_find_object object;

	return _dl_find_object && !_dl_find_object(addr, &object) ? object.dlfo_link_map->l_name : "";
}

static void *find_from(const char *object, const char *name)
{
	void *handle = *object ? dlopen(object, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	void *address = handle ? dlsym(handle, name) : NULL;

	if (handle)
		dlclose(handle);
	return address;
}

/* What CALLER would have been bound to.  A library that dlopen() has loaded has its own scope. */
static void *find_original(struct original *original, void *caller)
{
	void *address = original->address;

	if (!address)
		original->address = address = dlsym(RTLD_NEXT, original->name);
	if (address)
		return address;

	dlerror();
	address = find_from(object_at(caller), original->name) ?: find_from(original->library, original->name);
	dlerror();
	return address;
}

/* libgcc. */

EXPORTED void __register_frame(void *eh_frame);
EXPORTED void __deregister_frame(void *eh_frame);

/* A program that only looks whether there is such a function finds ours, and may have no other. */
static void pass_frames_on(struct original *original, void *caller, void *eh_frame)
{
	void (*function)(void *) = find_original(original, caller);

	if (function)
		function(eh_frame);
}

void __register_frame(void *eh_frame)
{
	static struct original original = { .name = "__register_frame", .library = "libgcc_s.so.1" };

	pass_frames_on(&original, CALLER, eh_frame);
	if (eh_frame)
		CALL_HOOK(load_hooks(), add_frames, eh_frame);
}

void __deregister_frame(void *eh_frame)
{
	static struct original original = { .name = "__deregister_frame", .library = "libgcc_s.so.1" };

	if (eh_frame && hooks)
		CALL_HOOK(hooks, remove_frames, eh_frame);
	pass_frames_on(&original, CALLER, eh_frame);
}

/* PCRE2, whose code stays writable, so that only the end of a compilation says when to look. */

static int compile_pattern(struct original *original, void *caller, void *pattern, uint32_t options)
{
	enum { PCRE2_ERROR_JIT_BADOPTION = -45 };
	int (*function)(void *, uint32_t) = find_original(original, caller);
	int result;

	if (!function)
		return PCRE2_ERROR_JIT_BADOPTION;
	thread.compiles_pattern = true;
	result = function(pattern, options);
	thread.compiles_pattern = false;
	if (hooks)
		CALL_HOOK(hooks, look_at_arenas);
	return result;
}

#define STAND_IN_FOR_PCRE2(width)								\
EXPORTED int pcre2_jit_compile_##width(void *pattern, uint32_t options);			\
int pcre2_jit_compile_##width(void *pattern, uint32_t options)					\
{												\
	static struct original original = {							\
		.name = "pcre2_jit_compile_" #width, .library = "libpcre2-" #width ".so.0",	\
	};											\
												\
	return compile_pattern(&original, CALLER, pattern, options);				\
}

STAND_IN_FOR_PCRE2(8)
STAND_IN_FOR_PCRE2(16)
STAND_IN_FOR_PCRE2(32)

/* HotSpot, which can be asked for its code at any time, and so is left alone until it is traced. */

#ifdef HAVE_JDK
static void *await_tracer(void *unused)
{
	void *libjvm;

	prctl(PR_SET_NAME, "sframe-jit");
	while (stacktrace_setup(STACKTRACE_AWAIT_WALK, 0, 0, 0, 0))
		if (errno != EINTR)
			return unused;
	libjvm = dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD);
	if (libjvm)
		CALL_HOOK(load_hooks(), follow_hotspot, libjvm);
	return unused;
}

static void watch_hotspot(void)
{
	static atomic_flag has_begun = ATOMIC_FLAG_INIT;
	int saved_errno = errno;
	sigset_t all, old;
	pthread_t waiter;

	if (!atomic_flag_test_and_set(&has_begun) && getauxval(AT_STACKTRACE_SETUP)) {
		sigfillset(&all);
		pthread_sigmask(SIG_SETMASK, &all, &old);
		if (!pthread_create(&waiter, NULL, await_tracer, NULL))
			pthread_detach(waiter);
		pthread_sigmask(SIG_SETMASK, &old, NULL);
	}
	errno = saved_errno;
}

/* For -agentpath, and for jcmd's JVMTI.agent_load. */
EXPORTED int Agent_OnLoad(void *jvm, char *options, void *reserved);
EXPORTED int Agent_OnAttach(void *jvm, char *options, void *reserved) __attribute__((alias("Agent_OnLoad")));

int Agent_OnLoad(void *jvm __attribute__((unused)), char *options __attribute__((unused)),
		 void *reserved __attribute__((unused)))
{
	watch_hotspot();
	return 0;
}

static void note_code_mapper(void *caller)
{
	const char *name = strrchr(object_at(caller), '/');

	if (name && !strcmp(name, "/libjvm.so"))
		watch_hotspot();
}
#else
static void note_code_mapper(void *caller __attribute__((unused)))
{
}
#endif

/*
 * The mappings.  Allocators call these before any constructor has run, and dlsym() can
 * allocate, so until ours has run they go straight to the kernel.
 */

static void *(*next_mmap)(void *, size_t, int, int, int, off_t);
static int (*next_munmap)(void *, size_t);
static int (*next_mprotect)(void *, size_t, int);

static void *mmap_directly(void *start, long size, long protection, long flags, long fd, long offset)
{
#ifdef __s390x__
	return (void *)syscall(SYS_mmap, (long[]){ (long)start, size, protection, flags, fd, offset });
#else
	return (void *)syscall(SYS_mmap, start, size, protection, flags, fd, offset);
#endif
}

static void forget(void *start, size_t size)
{
	if (hooks)
		CALL_HOOK(hooks, forget_code, start, size);
}

EXPORTED void *mmap(void *start, size_t size, int protection, int flags, int fd, off_t offset)
{
	if (flags & MAP_FIXED)
		forget(start, size);
	start = next_mmap ? next_mmap(start, size, protection, flags, fd, offset) :
		mmap_directly(start, size, protection, flags, fd, offset);
	if (!(protection & PROT_EXEC) || start == MAP_FAILED)
		return start;

	if (thread.compiles_pattern && protection & PROT_WRITE)
		CALL_HOOK(load_hooks(), add_arena, start, size);
	else
		note_code_mapper(CALLER);
	return start;
}

EXPORTED void *mmap64(void *start, size_t size, int protection, int flags, int fd, off64_t offset)
	__attribute__((alias("mmap")));

EXPORTED int munmap(void *start, size_t size)
{
	forget(start, size);
	return next_munmap ? next_munmap(start, size) : (int)syscall(SYS_munmap, start, size);
}

EXPORTED int mprotect(void *start, size_t size, int protection)
{
	int result = next_mprotect ? next_mprotect(start, size, protection) :
		     (int)syscall(SYS_mprotect, start, size, protection);

	if (result || !(protection & PROT_EXEC))
		return result;
	if ((protection & (PROT_READ | PROT_WRITE)) == PROT_READ)
		CALL_HOOK(load_hooks(), look_at_code, start, size);
	else
		forget(start, size);
	return result;
}

/* CPython turns its JIT off if it is to write a perf map.  "lend --jit" asks for one in this unusual spelling. */
static void keep_pythons_jit(void)
{
	const char *names = getenv("PYTHONPERFSUPPORT"), *jit = names ? getenv("PYTHON_JIT") : NULL;

	if (jit && *jit && *jit != '0' && !strcmp(names, "01"))
		unsetenv("PYTHONPERFSUPPORT");
}

static __attribute__((constructor)) void start_up(void)
{
	next_mmap = dlsym(RTLD_NEXT, "mmap");
	next_munmap = dlsym(RTLD_NEXT, "munmap");
	next_mprotect = dlsym(RTLD_NEXT, "mprotect");
	keep_pythons_jit();
}
