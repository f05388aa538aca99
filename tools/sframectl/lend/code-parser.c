// SPDX-License-Identifier: GPL-3.0-or-later
#include "arch/native.h"
#include "lend/code-parser.h"
#include "lend/message.h"
#include "live/answer.h"
#include "util/clock.h"

struct parser {
	int input, output;
	struct question *question;
	struct snapshot data;	/* Unlike the code, this can be read anew at any time. */
	name_list names;
};

/* If the job has gone, no page can be read. */
static void ask_for_memory(u64 start, struct memory_page *page, void *context)
{
	const struct parser *parser = context;
	struct message answer;

	if (start < CODE_PAGE || !send_message(parser->output, &(struct message){ MESSAGE_MEMORY, sizeof(start), &start }) ||
	    !receive_message(parser->input, &answer, sizeof(*page), &(struct problem){ 0 }))
		return;
	memcpy(page, answer.bytes, answer.size);
	free(answer.bytes);
}

static void send_names(struct parser *parser)
{
	if (parser->names.count)
		send_message(parser->output, &(struct message){ MESSAGE_NAMES, parser->names.count, parser->names.items });
	parser->names.count = 0;
}

static void guide_page(struct page_guide *guide, void *context)
{
	struct parser *parser = context;

	guide_to_page(&parser->question->runtime, &parser->data, guide, parser->question->wants_names ? &parser->names : NULL);
}

static void send_page(const struct page_record *record, size_t size, void *context)
{
	struct parser *parser = context;

	send_names(parser);
	send_message(parser->output, &(struct message){ MESSAGE_PAGE, size, (void *)record });
}

/* A runtime that is not known matters only to one who wants its names. */
static void seek(struct parser *parser, struct problem *problem)
{
	struct question *question = parser->question;
	struct problem refusal = { 0 };
	struct message images;

	if (!send_message(parser->output, &(struct message){ .kind = MESSAGE_IMAGES }) ||
	    !receive_message(parser->input, &images, UINT64_MAX, problem))
		return;
	seek_runtime(&question->runtime, &parser->data, images.bytes, images.size / sizeof(u64), question->thread_pointer,
		     &refusal);
	if (question->wants_names && refusal.text[0] && question->runtime.state == RUNTIME_NONE)
		send_message(parser->output, &(struct message){ MESSAGE_REFUSAL, strlen(refusal.text), refusal.text });
	send_message(parser->output, &(struct message){ MESSAGE_RUNTIME, sizeof(question->runtime), &question->runtime });
	free(images.bytes);
}

/* The process ends with this, so nothing is freed. */
bool parse_misses(int input, int output, struct problem *problem)
{
	struct parser parser = { input, output, .data = { .read = ask_for_memory, .context = &parser } };
	struct snapshot code = { .read = ask_for_memory, .context = &parser };
	const struct question *question;
	struct message message;
	double work;

	if (!receive_message(input, &message, UINT64_MAX, problem))
		return false;
	question = parser.question = message.bytes;
	if (question->runtime.state == RUNTIME_UNSOUGHT)
		seek(&parser, problem);
	name_misses(&question->runtime, &parser.data, question->misses + question->nr_of_pages,
		    question->count - question->nr_of_pages, &parser.names);
	send_names(&parser);
	if (question->nr_of_pages)
		answer_misses(&(struct object)NATIVE_OBJECT, &code, question->misses, question->nr_of_pages,
			      &(struct page_client){ guide_page, send_page, &parser });

	work = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
	return send_message(output, &(struct message){ MESSAGE_WORK, sizeof(work), &work });
}
