// SPDX-License-Identifier: GPL-3.0-or-later
#include "naming/functions.h"
#include "process/places.h"
#include "table/derive.h"
#include "table/eh-frame.h"
#include "table/go.h"

struct search {
	site_list *sites;
	FILE *answers;
};

/* A signal leaves the start of these in a stack, and such an address counts for the byte before it. */
static bool is_entered_by_signal(const struct go_function *go)
{
	return go->name && (!strcmp(go->name, "runtime.sigreturn__sigaction") || !strcmp(go->name, "runtime.asyncPreempt"));
}

static void take_go_function(const struct go_function *go, void *context)
{
	const struct search *search = context;

	for_each_site_in(site, search->sites, go->range.start - is_entered_by_signal(go), go->range.end) {
		site->name = go->name ?: site->name;
		if (site->is_outermost && is_go_root(go))
			answer(search->answers, site->number, ANSWER_START, "");
	}
}

static void take_range(site_list *sites, u64 start, u64 end)
{
	for_each_site_in(site, sites, start, end) {
		site->start = site->has_start ? site->start : start;
		site->has_start = true;
	}
}

static void take_function(const struct function *function, void *sites)
{
	take_range(sites, function->spans.items->start, function->spans.items[function->spans.count - 1].end);
}

static bool has_stray_site(const site_list *sites)
{
	vector_for_each(site, sites)
		if (!site->name && !site->has_start)
			return true;
	return false;
}

/* To analyse the instructions takes far longer than to list the FDEs. */
static void find_starts(site_list *sites, const struct object *object)
{
	struct unwind_info info;

	if (!has_stray_site(sites))
		return;
	if (unwind_info_read_cfi(&info, object))
		vector_for_each(fde, &info.frames->fdes)
			take_range(sites, fde->start, fde->end);
	unwind_info_free(&info);

	if (!has_stray_site(sites))
		return;
	if (unwind_info_read(&info, object))
		derive_rules(&info, take_function, sites);
	unwind_info_free(&info);
}

void find_functions(site_list *sites, const struct object *object, FILE *answers)
{
	struct links links = { 0 };

	if (links_read(&links, object))
		visit_go_functions(&links, take_go_function, &(struct search){ sites, answers });
	links_free(&links);

	vector_for_each(section, &object->sections)
		if (is_plt_section(object, section))
			for_each_site_in(site, sites, section->sh_addr, section->sh_addr + section->sh_size)
				site->name = "[plt]";
	find_starts(sites, object);

	vector_for_each(site, sites)
		if (site->is_outermost && begins_thread(object, site->addr))
			answer(answers, site->number, ANSWER_START, "");
}
