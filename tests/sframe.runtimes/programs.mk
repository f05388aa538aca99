# SPDX-License-Identifier: GPL-3.0-or-later
# Programs that keep frame pointers, and what compares the two walks of them.

runtimes := $(tests)/sframe.runtimes

$(call programs,runtimes/both-walks)
$(eval $(call program,runtimes/c,work,$(pointers)))
$(eval $(call program,runtimes/c-with-table,work,$(pointers) $(table)))

test-programs: $(addprefix $(t)/runtimes/,go Work.class work.js)

$(t)/runtimes/go: $(runtimes)/work.go
	CGO_ENABLED=1 CGO_CFLAGS='-O2 $(pointers)' GOCACHE=$(builddir)/$(t)/go-cache GOTOOLCHAIN=local \
	  go build -o $@ $<

$(t)/runtimes/Work.class: $(runtimes)/Work.java
	javac -d $(@D) $<

$(t)/runtimes/work.js: $(runtimes)/work.js
	install -D -m 644 $< $@
