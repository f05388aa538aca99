# SPDX-License-Identifier: GPL-3.0-or-later

go_flags_cgo :=
go_flags_cgo-pie := -buildmode=pie
go_flags_cgo-static := -ldflags=-extldflags=-static
cgo_programs := $(addprefix $(t)/postlink/,cgo cgo-pie cgo-static)

test-programs: $(t)/postlink/pure
$(t)/postlink/pure: $(tests)/sframe.postlink/pure.go
	@mkdir -p $(@D)
	CGO_ENABLED=0 GOCACHE=$(builddir)/$(t)/go-cache GOTOOLCHAIN=local go build -o $@ $<

test-programs: $(cgo_programs)
$(cgo_programs): $(tests)/sframe.postlink/cgo.go
	@mkdir -p $(@D)
	GOCACHE=$(builddir)/$(t)/go-cache GOTOOLCHAIN=local go build $(go_flags_$(@F)) -o $@ $<
