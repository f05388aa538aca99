# SPDX-License-Identifier: GPL-3.0-or-later
# Programs that keep frame pointers, what compares the two walks of them, and programs that switch stacks.

runtimes := $(tests)/sframe.runtimes

$(call programs,runtimes/both-walks)
$(eval $(call program,runtimes/c,work,$(pointers)))
$(eval $(call program,runtimes/c-with-table,work,$(pointers) $(table)))

test-programs: $(addprefix $(t)/runtimes/,go Work.class work.js grow effects)

$(t)/runtimes/go: $(runtimes)/work.go
	CGO_ENABLED=1 CGO_CFLAGS='-O2 $(pointers)' GOCACHE=$(builddir)/$(t)/go-cache GOTOOLCHAIN=local \
	  go build -o $@ $<

$(t)/runtimes/grow: $(runtimes)/grow.go
	GOCACHE=$(builddir)/$(t)/go-cache GOTOOLCHAIN=local go build -o $@ $<

# The compiler leaves its files beside the source.
$(t)/runtimes/effects: $(runtimes)/effects.ml
	install -D -m 644 $< $@.ml
	ocamlopt -o $@ $@.ml

$(t)/runtimes/Work.class: $(runtimes)/Work.java
	javac -d $(@D) $<

$(t)/runtimes/work.js: $(runtimes)/work.js
	install -D -m 644 $< $@
