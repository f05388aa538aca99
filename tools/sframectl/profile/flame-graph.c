// SPDX-License-Identifier: GPL-3.0-or-later
/* Each box is an SVG element of its own, which clips its text.  Widths are percentages, so it fits any window. */
#include <inttypes.h>

#include "profile/formats.h"
#include "util/allocate.h"

enum { ROW_HEIGHT = 16, CAPTION_HEIGHT = 28, MARGIN = 8 };

/* A narrower box is left out, which bounds the picture's size. */
#define NARROWEST_SHARE 0.0001

#define MILLION 1000000

/*
 * A click zooms in on a box, and the caption searches.  Names are read as text, and never as markup.
 * One deep stack makes the picture taller than a window, so it opens at its foot.
 */
static const char script[] =
	"const boxes = [...document.querySelectorAll('svg.box')].map(element => ({\n"
	"  element, x: parseFloat(element.getAttribute('x')), y: parseFloat(element.getAttribute('y')),\n"
	"  width: parseFloat(element.getAttribute('width')), name: element.querySelector('text').textContent}));\n"
	"function zoom(on) {\n"
	"  for (const box of boxes) {\n"
	"    const left = Math.max(box.x, on.x), right = Math.min(box.x + box.width, on.x + on.width);\n"
	"    box.element.style.display = right - left > 1e-5 ? '' : 'none';\n"
	"    box.element.setAttribute('x', (left - on.x) * 100 / on.width + '%');\n"
	"    box.element.setAttribute('width', Math.max(right - left, 0) * 100 / on.width + '%');\n"
	"  }\n"
	"}\n"
	"function search(label) {\n"
	"  const wanted = prompt('Mark the functions whose names contain:');\n"
	"  let share = 0, reached = 0;\n"
	"  for (const box of [...boxes].sort((a, b) => a.x - b.x)) {\n"
	"    const matches = !!wanted && box.name.includes(wanted), end = box.x + box.width;\n"
	"    box.element.classList.toggle('found', matches);\n"
	"    if (matches && end > reached) {\n"
	"      share += end - Math.max(box.x, reached);\n"
	"      reached = end;\n"
	"    }\n"
	"  }\n"
	"  label.textContent = wanted ? `${wanted}: ${share.toFixed(1)}%` : 'Search';\n"
	"}\n"
	"for (const box of boxes)\n"
	"  box.element.onclick = () => zoom(box);\n"
	"document.getElementById('search').onclick = event => search(event.target);\n"
	"scrollTo(0, document.documentElement.scrollHeight);\n";

struct box {
	u64 start, amount;
	u64 next_start;		/* For its next child. */
	u32 depth;
};

/* The markup that all the boxes of a frame share. */
struct look {
	char *name, *tail;
};

struct sibling {
	u32 parent;
	const char *name;
	u32 node;
};

static int by_parent_and_name(const void *left, const void *right)
{
	const struct sibling *a = left, *b = right;

	return COMPARE(a->parent, b->parent) ?: strcmp(a->name, b->name);
}

/* A parent's number is below its children's, so it gets its place before them. */
static u32 lay_out(const struct profile *profile, struct box *boxes)
{
	const struct node *nodes = profile->tree.nodes.items;
	VECTOR(struct sibling) siblings = { 0 };
	u32 deepest = 0;

	for (u32 i = profile->tree.nodes.count; --i;) {
		boxes[i].amount += amount_of(profile, i);
		boxes[nodes[i].parent].amount += boxes[i].amount;
	}
	for (u32 i = 1; i < profile->tree.nodes.count; i++)
		if (boxes[i].amount > NARROWEST_SHARE * boxes->amount)
			*vector_add(&siblings) = (struct sibling){ nodes[i].parent, frame_of(profile, i)->name, i };
	vector_sort(&siblings, by_parent_and_name);
	vector_for_each(sibling, &siblings) {
		struct box *box = &boxes[sibling->node], *parent = &boxes[sibling->parent];

		box->start = box->next_start = parent->next_start;
		box->depth = parent->depth + 1;
		parent->next_start += box->amount;
		deepest = max(deepest, box->depth);
	}
	free(siblings.items);
	return deepest;
}

static char *escape(const char *text)
{
	char *escaped = allocated(malloc(strlen(text) * strlen("&#60;") + 1)), *end = escaped;

	for (; *text; text++) {
		if (*text == '<' || *text == '>' || *text == '&')
			end += sprintf(end, "&#%d;", *text);
		else
			*end++ = *text;
	}
	*end = '\0';
	return allocated(realloc(escaped, end + 1 - escaped));
}

/* The kind gives the hue, and the name a shade that is the same in each picture. */
static struct look make_look(const struct frame *frame)
{
	static const unsigned int hues[] = {
		[FRAME_PROCESS] = 200, [FRAME_NATIVE] = 5, [FRAME_INLINED] = 40, [FRAME_GENERATED] = 100, [FRAME_KERNEL] = 255,
	};
	const unsigned int hash = hash_bytes(SFRAME_HASH_START, frame->name, strlen(frame->name)) * HASH_MULTIPLIER >> 48;
	char *name = escape(frame->name);
	char *tail = format_string("%s)</title><rect width=\"100%%\" height=\"100%%\" fill=\"hsl(%u,75%%,%u%%)\"/>"
				   "<text x=\"3\" y=\"12\">%s</text></svg>\n", frame->kind == FRAME_INLINED ? ", inlined" : "",
				   hues[frame->kind] + hash % 24, 64 + hash / 24 % 14, name);

	return (struct look){ name, tail };
}

/* printf() is slow with floating-point numbers. */
static void write_box(struct look *look, const struct frame *frame, const struct box *box, u64 total, u32 y,
		      const char *unit, FILE *file)
{
	const u32 x = 100.0 * MILLION * box->start / total, width = 100.0 * MILLION * box->amount / total;
	const u32 hundredths = 1e4 * box->amount / total + 0.5;

	if (!look->name)
		*look = make_look(frame);
	fprintf(file, "<svg class=\"box\" x=\"%u.%06u%%\" y=\"%u\" width=\"%u.%06u%%\" height=\"%d\">"
		"<title>%s (%" PRIu64 " %s, %u.%02u%%%s", x / MILLION, x % MILLION, y, width / MILLION, width % MILLION, ROW_HEIGHT,
		look->name, box->amount, unit, hundredths / 100, hundredths % 100, look->tail);
}

/* Unless the picture begins with a title, Chromium searches all of it for one at each box's title. */
void write_flame_graph(const struct profile *profile, FILE *file)
{
	const bool is_of_waits = profile->recording->is_of_waits;
	const char *title = is_of_waits ? "Time off the processor" : "Time on the processor";
	const char *unit = is_of_waits ? "us" : "samples";
	struct box *boxes = allocated(calloc(profile->tree.nodes.count, sizeof(*boxes)));
	struct look *looks = allocated(calloc(profile->frames.count + 1, sizeof(*looks)));
	const u32 bottom = MARGIN + lay_out(profile, boxes) * ROW_HEIGHT;
	const u32 baseline = bottom + ROW_HEIGHT + CAPTION_HEIGHT;
	const u64 total = boxes->amount ?: 1;

	fprintf(file, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%u\" font-family=\"sans-serif\" font-size=\"12\">\n"
		"<title>%s</title>\n"
		"<style>.box, #search { cursor: pointer } .box rect { stroke: white; stroke-width: 0.5 }"
		" .found rect { fill: magenta }</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n"
		"<text x=\"50%%\" y=\"%u\" font-size=\"17\" text-anchor=\"middle\">%s</text>\n"
		"<text id=\"search\" x=\"99%%\" y=\"%u\" text-anchor=\"end\">Search</text>\n",
		baseline + MARGIN, title, baseline, title, baseline);
	write_box(&looks[profile->frames.count], &(struct frame){ .name = "all" }, boxes, total, bottom, unit, file);
	for (u32 i = 1; i < profile->tree.nodes.count; i++)
		if (boxes[i].depth)
			write_box(&looks[frame_of(profile, i)->number], frame_of(profile, i), &boxes[i], total,
				  bottom - boxes[i].depth * ROW_HEIGHT, unit, file);
	fprintf(file, "<script><![CDATA[\n%s]]></script>\n</svg>\n", script);
	for (size_t i = 0; i <= profile->frames.count; i++) {
		free(looks[i].name);
		free(looks[i].tail);
	}
	free(looks);
	free(boxes);
}
