# Stand-ins for the official images, for machines that can pull none. Each takes the same arguments as its
# original, and has a wget for the health check. `make compose-images` lays the contexts out.
FROM scratch AS nats
COPY . /
ENV PATH=/usr/local/bin
ENTRYPOINT ["nats-server"]

FROM scratch AS jaeger
COPY . /
ENV PATH=/usr/local/bin
USER 10001
ENTRYPOINT ["jaeger"]
