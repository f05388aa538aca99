// SPDX-License-Identifier: GPL-3.0-or-later
/* dwarf_getscopes() searches a unit anew for each address.  This goes through it once for all. */
#include <dwarf.h>

#include "naming/inlines.h"

#define DEEPEST_NESTING 512

struct search {
	const site_list *sites;
	u64 bias;
	FILE *answers;
};

static const char *name_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute) ?:
				dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute)) ?: dwarf_diename(die);
}

/* Return whether DIE has code with a site in it, and name those if it is an inlined function. */
static bool visit_ranges(const struct search *search, Dwarf_Die *die)
{
	const bool is_inlined = dwarf_tag(die) == DW_TAG_inlined_subroutine;
	const char *name = NULL;
	Dwarf_Addr base, start, end;
	bool has_site = false;

	/* What a linker has discarded is left at address 0. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		for_each_site_in(site, search->sites, start + search->bias, start ? end + search->bias : 0) {
			has_site = true;
			if (!is_inlined || !(name = name ?: name_of(die)))
				return true;
			answer_with_symbol(search->answers, site->number, ANSWER_INLINED, name);
		}
	}
	return has_site;
}

/* Most types have only declarations in them, but not those of Rust, nor a lambda's. */
static bool may_hold_sites(const struct search *search, Dwarf_Die *die)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_inlined_subroutine:
		return visit_ranges(search, die);
	case DW_TAG_subprogram:
		return !dwarf_hasattr(die, DW_AT_declaration);
	case DW_TAG_class_type:
	case DW_TAG_enumeration_type:
	case DW_TAG_lexical_block:
	case DW_TAG_module:
	case DW_TAG_namespace:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
		return true;
	default:
		return false;
	}
}

/* A function can be nested in one that has no site.  What is inlined into a discarded one has stray addresses. */
static void visit_children(const struct search *search, Dwarf_Die *parent, bool has_site, unsigned int depth)
{
	Dwarf_Die die;

	if (depth > DEEPEST_NESTING || dwarf_child(parent, &die))
		return;
	do {
		const int tag = dwarf_tag(&die);

		if ((has_site || tag != DW_TAG_inlined_subroutine) && may_hold_sites(search, &die))
			visit_children(search, &die, tag == DW_TAG_subprogram ? visit_ranges(search, &die) : has_site, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

void answer_with_inlines(const site_list *sites, Dwarf *dwarf, u64 bias, FILE *answers)
{
	const struct search search = { sites, bias, answers };
	Dwarf_Die die, split;
	u8 type;

	for (Dwarf_CU *unit = NULL; !dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL);) {
		if (!visit_ranges(&search, &die))
			continue;
		if (type == DW_UT_skeleton && !dwarf_cu_info(unit, NULL, NULL, NULL, &split, NULL, NULL, NULL) && split.addr)
			die = split;
		visit_children(&search, &die, false, 0);
	}
}
