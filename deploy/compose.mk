# Images for deploy/compose.yaml. Each is FROM scratch, and its context is its whole file system.

WICK_IMAGE ?= wick:local
IMAGES := .tools/images
FOR_IMAGE = CGO_ENABLED=0 GOOS=linux $(GO)

# The module's v1.75 is the image's 2.12. Set JAEGER to a static binary that you have, to save minutes.
JAEGER_VERSION := v1.75.0
BUILT_JAEGER := .tools/jaeger-$(JAEGER_VERSION)/jaeger

AUTHORITIES := $(firstword $(wildcard /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/cert.pem))
TIME_ZONES := $(wildcard /usr/share/zoneinfo)

.PHONY: image image-files compose-build compose-images stand-in-images compose-test

# Compose has no use for the Kubernetes commands, which are slow to build.
compose-build compose-images: COMMANDS := $(filter-out ./services/k8s/%,$(COMMANDS))

# What `deploy/compose up` needs.
compose-build: build image

image: image-files
	docker build --quiet --tag $(WICK_IMAGE) --file deploy/Dockerfile $(IMAGES)/wick >/dev/null

image-files:
	mkdir -p $(addprefix $(IMAGES)/wick/,tmp var/lib/wick etc/ssl/certs usr/share)
	rm -f $(filter-out $(addprefix %/,$(notdir $(COMMANDS))),$(wildcard $(IMAGES)/wick/usr/local/bin/*))
	$(FOR_IMAGE) build -trimpath -o $(IMAGES)/wick/usr/local/bin/ $(COMMANDS)
	$(if $(AUTHORITIES),cp -f $(AUTHORITIES) $(IMAGES)/wick/etc/ssl/certs/ca-certificates.crt)
	$(if $(TIME_ZONES),rm -rf $(IMAGES)/wick/usr/share/zoneinfo && cp -R $(TIME_ZONES)/. $(IMAGES)/wick/usr/share/zoneinfo)
	chmod -R a+rX $(IMAGES)/wick
	chmod 1777 $(IMAGES)/wick/tmp $(IMAGES)/wick/var/lib/wick

# Every binary that compose-test needs. This step uses the network and no Docker; compose-test does the opposite.
compose-images: build image-files $(BUILT_JAEGER)
	mkdir -p $(IMAGES)/jaeger/tmp
	$(FOR_IMAGE) build -trimpath -o $(IMAGES)/nats/usr/local/bin/ github.com/nats-io/nats-server/v2 ./deploy/stand-ins/wget
	$(FOR_IMAGE) build -trimpath -o $(IMAGES)/jaeger/usr/local/bin/ ./deploy/stand-ins/wget
	cp -f $(BUILT_JAEGER) $(IMAGES)/jaeger/usr/local/bin/
	chmod -R a+rX $(IMAGES)/nats $(IMAGES)/jaeger
	chmod 1777 $(IMAGES)/jaeger/tmp
	CGO_ENABLED=0 $(GO) build -trimpath -o $(IMAGES)/test/ ./e2e/compose ./e2e/testdata/jobs ./examples/wordcount

$(BUILT_JAEGER):
	mkdir -p $(@D)
ifdef JAEGER
	cp $(JAEGER) $@
else
	cd $(@D) && export GOWORK=off && echo 'module jaeger-build' >go.mod && \
		$(GO) get -tool github.com/jaegertracing/jaeger/cmd/jaeger@$(JAEGER_VERSION) && \
		$(FOR_IMAGE) build -trimpath -o jaeger github.com/jaegertracing/jaeger/cmd/jaeger
endif

stand-in-images: compose-images
	for name in nats jaeger; do \
		docker build --quiet --tag wick-stand-in-$$name --target $$name --file deploy/stand-ins/Dockerfile $(IMAGES)/$$name || exit; \
	done

compose-test: stand-in-images
	@$(IMAGES)/test/compose $(IMAGES)/test
