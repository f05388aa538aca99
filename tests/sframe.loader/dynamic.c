// SPDX-License-Identifier: GPL-3.0-or-later
/* dlopen and dlclose.  Also linked statically, with STATIC defined. */
#include <dlfcn.h>
#include <iconv.h>
#include <nss.h>
#include <pthread.h>
#include <pwd.h>
#include <stdio.h>

#include "check.h"
#include "registry.h"
#include "witness.h"

static void *open_library(const char *name, int flags)
{
	char path[64];

	snprintf(path, sizeof(path), "loader/%s", name);
	return dlopen(path, RTLD_NOW | flags);
}

static void *load(const char *name)
{
	void *handle = open_library(name, 0);

	if (!handle)
		puts(dlerror());
	require(handle);
	return handle;
}

static void expect(const char *name, size_t ranges, const char *what)
{
	size_t count = count_registered(name);

	if (count != ranges)
		printf("%s has %zu ranges, not %zu\n", name, count, ranges);
	check(registry_matches_maps() && count == ranges, "%s", what);
}

static void load_and_unload(const char *library, const char *name, size_t ranges, const char *what)
{
	void *handle = load(library);
	bool loaded = count_registered(name) == ranges && registry_matches_maps();

	dlclose(handle);
	check(loaded && !count_registered(name) && registry_matches_maps(), "%s", what);
}

static void test_timing(void)
{
	void *handle = load("libwitness.so");
	struct witness *seen = ((__typeof__(witness) *)dlsym(handle, "witness"))();
	bool in_destructor = false;

	check(seen->in_resolver, "registered before its IFUNC resolver runs");
	check(seen->in_constructor, "registered before its constructor runs");
	seen->in_destructor = &in_destructor;
	dlclose(handle);
	check(in_destructor, "still registered in its destructor");
	expect("libwitness", 0, "unregistered afterwards");
}

static void test_references(void)
{
	void *leaf = load("libleaf.so"), *again = load("libleaf.so"), *user = load("libuser.so");

	dlclose(again);
	expect("libleaf", 1, "opened twice and closed once, it stays");
	dlclose(leaf);
	expect("libleaf", 1, "needed by another, it stays");
	check(!open_library("libunresolved.so", 0), "a dlopen that needs it fails");
	expect("libleaf", 1, "and it still stays");
	dlclose(user);
	expect("libleaf", 0, "it goes with its last user");
}

static void test_failures(void)
{
	check(!open_library("libunresolved.so", 0), "an unresolved symbol fails dlopen");
	expect("/loader/lib", 0, "which leaves nothing behind");
	check(!open_library("liborphan.so", 0), "a missing dependency fails dlopen");
	expect("/loader/lib", 0, "which leaves nothing behind either");
}

static void test_nodelete(void)
{
	dlclose(load("libnodelete.so"));
	expect("libnodelete", 1, "linked with -z nodelete, it stays");
	dlclose(open_library("libuser.so", RTLD_NODELETE));
	expect("libleaf", 1, "opened with RTLD_NODELETE, it and its dependency stay");
}

#ifndef STATIC
static void test_namespace(void)
{
	void *handle = dlmopen(LM_ID_NEWLM, "loader/libuser.so", RTLD_NOW);

	require(handle);
	expect("libc.so", 2, "dlmopen registers a second libc");
	expect("libleaf", 1, "and the other dependencies");
	dlclose(handle);
	expect("/ld", 1, "closing the namespace leaves the loader");
	expect("libc.so", 1, "and takes the second libc");
}

static void test_libcs_own_loads(void)
{
	require(iconv_open("KOI8-R", "UTF-8") != (iconv_t)-1);
	expect("gconv/KOI8-R.so", 1, "a gconv module");
	require(!__nss_configure_lookup("passwd", "compat") && getpwnam("root"));
	expect("libnss_compat", 1, "an NSS module");
}

static void *load_many(void *unused)
{
	dlclose(load("libmany.so"));
	return unused;
}

static void test_small_stack(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	require(!pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN));
	require(!pthread_create(&thread, &attributes, load_many, NULL) && !pthread_join(thread, NULL));
	expect("libcopy", 0, "a thread with the smallest stack can load and unload");
}
#endif

int main(void)
{
	load_and_unload("libleaf.so", "libleaf", 1, "one library");
	load_and_unload("libuser.so", "/loader/lib", 2, "a library and its dependency");
	load_and_unload("libtwotexts.so", "libtwotexts", 2, "two executable segments");
	load_and_unload("libonesegment.so", "libonesegment", 1, "code and table in one segment");
	load_and_unload("libfilter.so", "/loader/lib", 2, "a filter and its filtee");
	load_and_unload("libbare.so", "libbare", 0, "a library without a table");
	load_and_unload("libstripped.so", "libstripped", 0, "a library whose table was removed");
	load_and_unload("libmany.so", "libcopy", 100, "a hundred dependencies");
	test_timing();
	test_references();
	test_failures();
#ifndef STATIC
	test_namespace();
	test_libcs_own_loads();
	test_small_stack();
#endif
	test_nodelete();
	return checks_done();
}
