// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdlib.h>
#include <unistd.h>

#include "store/readers.h"
#include "util/allocate.h"

void add_entry(entry_list *list, id_t id, bool is_allowed)
{
	*vector_add(list) = (struct named){ id, is_allowed ? ALLOWED : DENIED };
}

static int by_id(const void *a, const void *b)
{
	return COMPARE(((const struct named *)a)->id, ((const struct named *)b)->id);
}

static enum admission admission_of(const entry_list *list, id_t id)
{
	const struct named key = { .id = id }, *found = NULL;

	if (list->count)
		found = bsearch(&key, list->items, list->count, sizeof(key), by_id);
	return found ? found->admission : UNNAMED;
}

/* Of two entries for one id, that which allows wins. */
static void sort_entries(entry_list *list)
{
	size_t count = 0;

	vector_sort(list, by_id);
	vector_for_each(entry, list) {
		if (!count || list->items[count - 1].id != entry->id)
			list->items[count++] = *entry;
		else if (entry->admission == ALLOWED)
			list->items[count - 1] = *entry;
	}
	list->count = count;
}

static void drop_entries(entry_list *list, enum admission admission)
{
	size_t count = 0;

	vector_for_each(entry, list)
		if (entry->admission != admission)
			list->items[count++] = *entry;
	list->count = count;
}

/* These, and groups_imply(), are about the users that have no entry of their own. */
static bool groups_admit_all(const struct readers *readers)
{
	return readers->others && !readers->groups.count;
}

static bool groups_admit_none(const struct readers *readers)
{
	return !readers->others && !readers->groups.count;
}

static void normalize_groups(struct readers *readers)
{
	bool denies = false;

	sort_entries(&readers->groups);
	drop_entries(&readers->groups, UNNAMED);
	vector_for_each(group, &readers->groups)
		denies |= group->admission == DENIED;
	if (!readers->others)
		drop_entries(&readers->groups, DENIED);
	else if (!denies)
		readers->groups.count = 0;
}

static void normalize_users(struct readers *readers)
{
	sort_entries(&readers->users);
	vector_for_each(user, &readers->users)
		if (!user->id || user->id == geteuid())
			user->admission = UNNAMED;
	drop_entries(&readers->users, UNNAMED);
	if (!readers->groups.count)
		drop_entries(&readers->users, readers->others ? ALLOWED : DENIED);
}

void normalize_readers(struct readers *readers)
{
	normalize_groups(readers);
	normalize_users(readers);
}

bool is_everyone(const struct readers *readers)
{
	return groups_admit_all(readers) && !readers->users.count;
}

static bool is_surely_nobody(const struct readers *readers)
{
	return groups_admit_none(readers) && !readers->users.count && !readers->is_subset;
}

/* Does B give ADMISSION to every group that A gives it to? */
static bool groups_within(const struct readers *a, const struct readers *b, enum admission admission)
{
	vector_for_each(group, &a->groups)
		if (group->admission == admission && admission_of(&b->groups, group->id) != admission)
			return false;
	return true;
}

static bool groups_imply(const struct readers *a, const struct readers *b)
{
	return groups_admit_all(b) ||
	       (groups_within(a, b, ALLOWED) && (!a->others || (b->others && groups_within(b, a, DENIED))));
}

/* Give LIST, which is empty, one entry for each id of A or B. */
static void merge_entries(entry_list *list, const entry_list *a, const entry_list *b)
{
	vector_for_each(entry, a)
		*vector_add(list) = *entry;
	vector_for_each(entry, b)
		*vector_add(list) = *entry;
	sort_entries(list);
}

static void intersect_groups(struct readers *result, const struct readers *a, const struct readers *b)
{
	const struct readers *narrower = groups_imply(a, b) ? a : groups_imply(b, a) ? b : NULL;

	if (narrower)
		a = b = narrower;
	result->others = a->others && b->others;
	merge_entries(&result->groups, &a->groups, &b->groups);
	vector_for_each(group, &result->groups) {
		enum admission in_a = admission_of(&a->groups, group->id);
		enum admission in_b = admission_of(&b->groups, group->id);

		/* No ACL can ask for two groups at once, or for one and not another. */
		result->is_subset |= (in_a == ALLOWED) != (in_b == ALLOWED);
		if (in_a != in_b)
			group->admission = in_a == DENIED || in_b == DENIED ? DENIED : UNNAMED;
	}
	normalize_groups(result);
}

void intersect_readers(struct readers *readers, const struct readers *with)
{
	struct readers result = { .is_subset = readers->is_subset || with->is_subset };

	intersect_groups(&result, readers, with);
	merge_entries(&result.users, &readers->users, &with->users);
	vector_for_each(user, &result.users) {
		enum admission in_a = admission_of(&readers->users, user->id);
		enum admission in_b = admission_of(&with->users, user->id);
		const struct readers *silent = in_a == UNNAMED ? readers : in_b == UNNAMED ? with : NULL;

		if (in_a == DENIED || in_b == DENIED) {
			user->admission = DENIED;
		} else if (silent && !groups_admit_all(silent)) {
			/* It depends on the user's groups, which are not the files' to know. */
			user->admission = UNNAMED;
			result.is_subset |= !groups_imply(silent, &result);
		}
	}
	normalize_users(&result);

	if (is_surely_nobody(readers) || is_surely_nobody(with))
		result.is_subset = false;
	free_readers(readers);
	*readers = result;
}

/* Does A admit OTHERS, and whomever B admits as one of them? */
static bool others_cover(const struct readers *a, const struct readers *b)
{
	vector_for_each(group, &a->groups)
		if (b->others && group->admission == DENIED && admission_of(&b->groups, group->id) == UNNAMED)
			return false;
	return a->others || !b->others;
}

static void unite_groups(struct readers *result, const struct readers *a, const struct readers *b)
{
	const struct readers *wider = others_cover(a, b) ? a : b;

	result->is_subset |= wider == b && !others_cover(b, a);
	result->others = wider->others;
	merge_entries(&result->groups, &a->groups, &b->groups);
	vector_for_each(group, &result->groups)
		if (group->admission == DENIED)
			group->admission = admission_of(&wider->groups, group->id);
	normalize_groups(result);
}

void unite_readers(struct readers *readers, const struct readers *with)
{
	struct readers result = { .is_subset = readers->is_subset || with->is_subset };

	unite_groups(&result, readers, with);
	merge_entries(&result.users, &readers->users, &with->users);
	vector_for_each(user, &result.users) {
		const struct readers *silent = admission_of(&readers->users, user->id) == UNNAMED ? readers :
					       admission_of(&with->users, user->id) == UNNAMED ? with : NULL;

		if (user->admission == ALLOWED || !silent)
			continue;
		if (groups_imply(&result, silent))
			user->admission = UNNAMED;
		else
			result.is_subset |= !groups_admit_none(silent);
	}
	normalize_users(&result);

	if (is_everyone(&result))
		result.is_subset = false;
	free_readers(readers);
	*readers = result;
}

void free_readers(struct readers *readers)
{
	free(readers->users.items);
	free(readers->groups.items);
}
